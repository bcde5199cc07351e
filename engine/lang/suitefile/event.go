package suitefile

import (
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/engine/model/suite"
)

var eventKinds = map[string]model.EventKind{
	"approve": model.EventResume, "reject": model.EventReject,
	"suspend": model.EventPause, "resume": model.EventResume, "stop": model.EventStop, "terminate": model.EventTerminate,
}

func (r reader) event(written event) *suite.Event {
	action := written.Action.Value
	e := &suite.Event{
		Selector: r.selector(written.Selector, written.At), Kind: eventKinds[action],
		Values: r.values(written.Values), Message: written.Message.Value,
	}
	if written.After != nil {
		e.After = new(r.duration(written.After))
	}
	switch answers, selects := action == "approve" || action == "reject", e.String() != ""; {
	case action == "":
		r.Errorf(written.At, "the event needs an action: approve, reject, suspend, resume, stop or terminate")
	case answers && !selects:
		r.Errorf(written.At, "say which step to %s, by its step, item or template", action)
	case !answers && selects:
		r.Errorf(written.Action.At, "%s concerns the whole run, and takes no step; a step is answered with approve or reject", action)
	case !answers && e.After == nil:
		r.Errorf(written.At, `say when to %s the run, as in "at: 10m"`, action)
	case action != "approve" && written.Values != nil:
		r.Errorf(written.At.Key("values"), "only approve takes values")
	}
	return e
}
