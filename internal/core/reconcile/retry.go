package reconcile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stile-workflows/stile/internal/core/expression"
	"github.com/stile-workflows/stile/internal/model"
)

// pauseAfterInstantFailure keeps an attempt that fails without running anything from spinning.
const pauseAfterInstantFailure = time.Second

// advanceRetry makes one attempt after another. A set WakeAt records that the next has been decided on.
func (r *Run) advanceRetry(n *node) {
	for !n.ended() && n.Status.Halt == nil {
		last := n.lastChild()
		switch {
		case last == nil:
			r.startAttempt(n)
		case last.daemoned() && !last.ended():
			r.daemonize(n, last.Status.Outputs.IP)
			return
		case !last.settled():
			return
		case n.Status.WakeAt == 0:
			r.decideRetry(n, last)
		case r.asleep(n):
			return
		default:
			r.wait(n, model.ReasonStarted, "")
			r.startAttempt(n)
		}
	}
}

func (r *Run) startAttempt(retry *node) {
	r.copyEarlierAttempts(retry)
	index := len(retry.children())
	n := r.create(retry, model.RoleAttempt, index, "("+strconv.Itoa(index)+")")
	if r.endsAsKept(n) {
		return
	}
	n.Template = retry.Template
	if err := r.prepare(n, r.prepareAttempt); err != nil {
		r.skip(n, evaluationError(err))
	}
	r.run(n)
}

func (r *Run) prepareAttempt(n *node) error {
	if !r.inputsVaryByAttempt(n) {
		n.Inputs = n.parent.Inputs
	} else if err := r.bindInputs(n, r.around(n)); err != nil {
		return err
	}
	return r.prepareBody(n)
}

// inputsVaryByAttempt reports whether they mention the attempt. All others are
// resolved once, so that a random or a timed value stays the same.
func (r *Run) inputsVaryByAttempt(n *node) bool {
	use := templateUse{n.call, n.Template}
	varies, known := r.varying[use]
	if !known {
		varies = mentionAttempt(n.call.Arguments) || mentionAttempt(r.template(n).Inputs)
		r.varying[use] = varies
	}
	return varies
}

// templateUse is a call with the template that it chose.
type templateUse struct {
	call     *model.Call
	template string
}

func mentionAttempt(declared model.Declarations) (mentions bool) {
	note := func(references []expression.Reference, _ error) {
		mentions = mentions || slices.ContainsFunc(references, func(r expression.Reference) bool {
			root, _, _ := strings.Cut(r.Name, ".")
			return root == "retries" || root == "lastRetry" || root == "pod"
		})
	}
	for _, d := range declared.Parameters {
		if d.Expression != "" {
			note(expression.ExpressionReferences(d.Expression))
		}
	}
	_, _ = mapTexts(declared, func(text string) (string, error) {
		note(expression.References(text))
		return text, nil
	})
	return mentions
}

// decideRetry ends a Retry node as its last attempt ended, or sets the time of the next.
func (r *Run) decideRetry(n, last *node) {
	at, verdict, err := r.nextAttempt(n, last)
	if err != nil {
		verdict = evaluationError(fmt.Errorf("retryStrategy: %w", err))
	}
	if err != nil || at == 0 {
		outputs := &r.edit(n).Outputs
		outputs.Values, outputs.Result, outputs.ExitCode = last.Status.Outputs.Values, last.Status.Outputs.Result, last.Status.Outputs.ExitCode
		r.conclude(n, verdict)
		return
	}
	if int(last.ID) >= r.current.recorded {
		at = max(at, r.current.now.Add(pauseAfterInstantFailure))
	}
	r.sleepUntil(n, at)
	r.wait(n, model.ReasonBackingOff, "the next attempt is at "+timestamp(at))
}

// nextAttempt returns when to try again, or else 0 and the verdict.
func (r *Run) nextAttempt(n, last *node) (at model.Instant, verdict model.Verdict, err error) {
	strategy, s := r.template(n).Retry, r.inside(n)
	verdict = last.Status.Verdict
	if wanted, err := s.wantsRetry(strategy, last); err != nil || !wanted {
		return 0, verdict, err
	}
	giveUp := func(why string) model.Verdict {
		if !verdict.Phase.Unsuccessful() {
			return model.Verdict{Phase: model.Failed, Reason: model.ReasonRetriesExhausted, Message: "until does not hold, and " + why}
		}
		if verdict.Reason != model.ReasonAssertError {
			// A retry inside this one may have said the same.
			verdict.Reason, verdict.Message = model.ReasonRetriesExhausted, strings.TrimSuffix(verdict.Message, "; "+why)+"; "+why
		}
		return verdict
	}
	limit, err := s.integer("limit", strategy.Limit, math.MaxInt)
	if err != nil || r.retriesUsed(n) >= limit {
		return 0, giveUp("no retries are left"), err
	}
	delay, err := s.backoff(strategy, r.retriesUsed(n))
	if err != nil {
		return 0, verdict, err
	}
	at = r.current.now.Add(delay)
	if end, err := r.retryDeadline(n); err != nil || end != 0 && at >= end {
		return 0, giveUp("another attempt would exceed maxDuration"), err
	}
	return at, verdict, nil
}

func (s scope) wantsRetry(strategy *model.Retry, last *node) (bool, error) {
	status := last.Status
	if strategy.Until != "" {
		if done, err := s.judging(last, status.Phase).holds(strategy.Until); err != nil || done {
			return false, err
		}
		if !status.Phase.Unsuccessful() {
			return true, nil
		}
	}
	var covered bool
	switch strategy.Policy {
	case model.RetryAlways:
		covered = status.Phase.Unsuccessful()
	case model.RetryOnError:
		covered = status.Phase == model.Error
	case model.RetryOnTransientError:
		covered = status.Reason == model.ReasonTransient
	default:
		covered = status.Phase == model.Failed
	}
	if !covered || strategy.Expression == "" {
		return covered, nil
	}
	return s.holds(strategy.Expression)
}

func (s scope) backoff(strategy *model.Retry, retriesSoFar int) (time.Duration, error) {
	const longest = 365 * 24 * time.Hour
	delay, err := s.duration("backoff.duration", strategy.Delay)
	if err != nil || delay == 0 {
		return 0, err
	}
	factor, err := s.integer("backoff.factor", strategy.Factor, 1)
	if err != nil {
		return 0, err
	}
	ceiling, err := s.duration("backoff.cap", strategy.Cap)
	if ceiling == 0 {
		ceiling = longest
	}
	return time.Duration(min(float64(delay)*math.Pow(float64(max(factor, 1)), float64(retriesSoFar)), float64(ceiling))), err
}

// retryDeadline returns when a Retry node's maxDuration runs out, or 0.
func (r *Run) retryDeadline(n *node) (model.Instant, error) {
	maxDuration, err := r.inside(n).duration("backoff.maxDuration", r.template(n).Retry.MaxDuration)
	if maxDuration == 0 {
		return 0, err
	}
	return n.Status.StartedAt.Add(maxDuration), nil
}
