package runs_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/runs"
)

func TestARetriedRunExpiresByItsLastTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ttl = "  ttlStrategy: {secondsAfterFailure: 3600, secondsAfterSuccess: 86400}"
		h := newHome(t)
		run := h.launch(ttl+strings.Replace(exitWithParameter, `"0"`, `"1"`, 1), runs.Launch{})
		h.drive(run.ID)
		time.Sleep(time.Minute)
		_, err := h.Retry(t.Context(), run.Name, runs.RetryRequest{RetryOptions: model.RetryOptions{Parameters: []model.Parameter{{Name: "code", Value: "0"}}}})
		h.expect(err, nil)
		h.drive(run.ID)
		for _, want := range []error{nil, runs.ErrNotFound} {
			time.Sleep(13 * time.Hour)
			h.expect(h.Expire(t.Context()), nil)
			_, err = h.Load(t.Context(), run.Name)
			h.expect(err, want)
		}
	})
}
