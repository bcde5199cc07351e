package laptop

import (
	"testing"
	"time"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/journal"
)

// A run is marked open before it is stored, so a mark alone is a submission that is under way, or that crashed.
func TestTheKeeperClearsOnlyOldMarksThatHaveNoRun(t *testing.T) {
	h := openUnpolled(t, t.TempDir())
	defer h.Close()
	ages := map[model.RunID]time.Duration{"recent": time.Minute, "old": time.Hour}
	for id, age := range ages {
		_, _, err := h.runs.Open.Claim(t.Context(), string(id), journal.Opening{Generation: 1, At: model.At(time.Now().Add(-age))})
		must(t, err)
	}
	keeper := h.NewKeeper()
	for range 2 {
		must(t, keeper.TakeUp(t.Context()))
		must(t, h.Wait(t.Context()))
		for id, taken := range keeper.taken {
			taken.at = taken.at.Add(-longestWait)
			keeper.taken[id] = taken
		}
	}
	for id := range ages {
		if open, err := h.runs.IsOpen(t.Context(), id); err != nil || open != (id == "recent") {
			t.Errorf("the %s mark is there: %v, %v", id, open, err)
		}
	}
}
