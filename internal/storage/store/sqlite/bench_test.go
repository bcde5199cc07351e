package sqlite

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
)

// BenchmarkFloor is the least that a durable step can cost in SQLite: one
// prepared insert into a table with no index.
func BenchmarkFloor(b *testing.B) {
	db, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "floor.db")+"?"+pragmas)
	must(b, err)
	defer db.Close()
	_, err = db.Exec("PRAGMA journal_mode=WAL; CREATE TABLE steps (data BLOB)")
	must(b, err)
	insert, err := db.Prepare("INSERT INTO steps VALUES (?)")
	must(b, err)
	for b.Loop() {
		must(b, execute(insert, typicalData))
	}
}

// BenchmarkAppend gives the time for each entry while several runs append.
func BenchmarkAppend(b *testing.B) {
	for _, runs := range []int{1, 10, 200} {
		b.Run(fmt.Sprint("runs=", runs), func(b *testing.B) {
			s := open(b, newPath(b))
			var written atomic.Int64
			var writers sync.WaitGroup
			b.ResetTimer()
			for i := range runs {
				writers.Go(func() {
					run := model.RunID(fmt.Sprintf("%036d", i))
					for seq := uint64(1); written.Add(1) <= int64(b.N); seq++ {
						if err := appendEntry(b, s, run, seq); err != nil {
							b.Error(err)
						}
					}
				})
			}
			writers.Wait()
			b.StopTimer()
		})
	}
}

func BenchmarkReadThousandEntries(b *testing.B) {
	s := open(b, newPath(b))
	for seq := range uint64(1000) {
		must(b, appendEntry(b, s, "run", seq+1))
	}
	for b.Loop() {
		wantEntries(b, s, "run", 1000)
	}
}

func BenchmarkOpen(b *testing.B) {
	path := newPath(b)
	must(b, open(b, path).Close())
	for b.Loop() {
		must(b, open(b, path).Close())
	}
}
