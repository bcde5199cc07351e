package sqlite

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// purgeRows is the most rows that one commit removes from a table. Removing them takes room in the log.
const purgeRows = 512

// Purge implements store.Store, and gives the space back. If it is cut short, calling it again finishes it.
func (s *Store) Purge(ctx context.Context, run model.RunID) error {
	if err := store.CheckRun(run); err != nil {
		return err
	}
	for limit := int64(purgeRows); ; {
		removed, err := s.purgeSome(ctx, run, limit)
		switch {
		case errors.Is(err, syscall.ENOSPC) && limit > 1:
			limit /= 8
			s.writer.shrink()
		case err != nil:
			return err
		case removed < limit:
			s.writer.shrink()
			return nil
		}
	}
}

func (s *Store) purgeSome(ctx context.Context, run model.RunID, limit int64) (removed int64, err error) {
	err = s.write(ctx, func(w *writes) error {
		entries, err := changedRows(w.purgeEntries, string(run), limit)
		if err != nil {
			return err
		}
		items, err := changedRows(w.purgeInbox, string(run), limit)
		removed = max(entries, items)
		return err
	})
	return removed, err
}

// shrink empties the log into the database, which cuts both files to size. What it cannot do is left for the next time.
func (w *writer) shrink() {
	w.turn.Lock()
	defer w.turn.Unlock()
	ctx := context.Background()
	// A database that version 1 made keeps its free pages, and changes its ways only by being written afresh.
	const worthRewriting = `SELECT auto_vacuum = 0 AND 10 * freelist_count > page_count
		FROM pragma_auto_vacuum, pragma_freelist_count, pragma_page_count`
	var rewrite bool
	if err := w.conn.QueryRowContext(ctx, worthRewriting).Scan(&rewrite); err == nil && rewrite {
		_, _ = w.conn.ExecContext(ctx, "PRAGMA auto_vacuum=FULL; VACUUM")
	}
	// The checkpoint waits for readers, and holds up writers meanwhile.
	_, _ = w.conn.ExecContext(ctx, "PRAGMA busy_timeout=200; PRAGMA wal_checkpoint(TRUNCATE)")
	_, _ = w.conn.ExecContext(ctx, fmt.Sprint("PRAGMA busy_timeout=", busyMillis))
}
