package sqlite

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stile-workflows/stile/internal/storage/store"
)

func TestPurgingGivesTheSpaceBack(t *testing.T) {
	version1 := filepath.Join(t.TempDir(), "stile.db")
	db, err := sql.Open("sqlite", version1)
	must(t, err)
	_, err = db.Exec("PRAGMA journal_mode=WAL;" + schema + "PRAGMA user_version=1")
	must(t, err)
	must(t, db.Close())

	for _, path := range []string{newPath(t), version1} {
		s, other := open(t, path), open(t, path) // The other is as a server that stays open.
		must(t, appendEntry(t, other, "kept", 1))
		for seq := range uint64(purgeRows + 10) {
			must(t, s.Append(t.Context(), "large", store.Entry{Seq: seq + 1, WriteID: "w", Data: make([]byte, 10_000)}))
		}
		must(t, s.Purge(t.Context(), "large"))

		info, err := os.Stat(path)
		must(t, err)
		if size := info.Size() + logSize(t, s); size > 64<<10 {
			t.Errorf("%s still has %d bytes", path, size)
		}
		must(t, appendEntry(t, other, "kept", 2))
		wantEntries(t, s, "large", 0)
		wantEntries(t, s, "kept", 2)
		var version int
		must(t, s.db.QueryRow("PRAGMA user_version").Scan(&version))
		if version != schemaVersion {
			t.Errorf("%s has schema %d", path, version)
		}
	}
}

func TestWhatIsPurgedCannotBeReadFromTheFile(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	must(t, s.Append(t.Context(), "old", store.Entry{Seq: 1, WriteID: "w", Data: []byte("in the clear")}))
	must(t, appendEntry(t, s, "kept", 1))
	must(t, s.Purge(t.Context(), "old"))
	content, err := os.ReadFile(path)
	must(t, err)
	if bytes.Contains(content, []byte("in the clear")) {
		t.Error("the entry is still there")
	}
}
