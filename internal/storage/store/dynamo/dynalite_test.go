//go:build aws

package dynamo

import (
	"testing"

	"github.com/google/uuid"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/emulator"
	"github.com/stile-workflows/stile/internal/testkit/storetest"
)

// Unlike minidyn, dynalite has DynamoDB's limits, pages and consumed capacity.
func TestOnDynalite(t *testing.T) {
	cloud := emulator.Start(t)
	start := func(t *testing.T) string {
		cloud.CreateTable(t, tableOf(t))
		return cloud.Endpoint
	}
	storetest.Run(t, func(t *testing.T) store.Store { return connect(t, start(t)) })
	testFaults(t, start)

	t.Run("an entry of 900 bytes costs one write unit", func(t *testing.T) {
		s, before := connect(t, start(t)), len(cloud.Calls())
		entry := store.Entry{Seq: 100_000, WriteID: uuid.NewString(), Data: make([]byte, 900)}
		must(t, s.Append(t.Context(), model.RunID(uuid.NewString()), entry))
		if calls := cloud.Calls()[before:]; len(calls) != 1 || calls[0].WriteUnits != 1 {
			t.Errorf("it took %+v", calls)
		}
	})
	t.Run("reading an empty inbox costs one read unit", func(t *testing.T) {
		s, before := connect(t, start(t)), len(cloud.Calls())
		_, err := s.Inbox(t.Context(), "run")
		must(t, err)
		if calls := cloud.Calls()[before:]; len(calls) != 1 || calls[0].ReadUnits != 1 {
			t.Errorf("it took %+v", calls)
		}
	})
}
