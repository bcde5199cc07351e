package sharedpath

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stile-workflows/stile/internal/executor/pod/rootfs"
)

// stamp changes whenever a file does.
type stamp struct {
	Inode         uint64
	Size, Changed int64
}

// stamps has all but the folders at and under a path.
type stamps map[string]stamp

func stampsAt(path string) stamps {
	found := stamps{}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil && !entry.IsDir() && unix.Lstat(name, &stat) == nil {
			found[name] = stamp{Inode: stat.Ino, Size: stat.Size, Changed: stat.Ctim.Nano()}
		}
		return nil
	})
	return found
}

// mark says who made a file what it was. A file with no mark, or another stamp, is the user's.
type mark struct {
	stamp
	Run, Step string
	Ended     time.Time
	// Created says that there was no such file before the step.
	Created bool
}

// marksFile holds the marks of one path, as an input or as an output.
func (t *Turn) marksFile(kind, path string) string {
	return filepath.Join(t.dir, fmt.Sprintf("%s-%x", kind, sha256.Sum256([]byte(path))))
}

func (t *Turn) marks(kind, path string) (marks map[string]mark) {
	_ = readJSON(t.marksFile(kind, path), &marks)
	return marks
}

// clearInputs removes the copies of artifacts that we made for earlier steps, with which this one's would be merged.
// A path that had the user's files from the first is left as it is.
func (t *Turn) clearInputs() {
	t.cleared = map[string]stamps{}
	for _, path := range t.step.Inputs {
		marks := t.marks("input", path)
		for name, was := range marks {
			if stampsAt(name)[name] == was.stamp {
				removeWithin(name, path)
			}
		}
		if marks != nil || isVacant(path) {
			t.cleared[path] = stampsAt(path)
		}
	}
}

// clearParameters removes the parameters' files that rivals have created, to which this step might append.
// The rivals' runs have those values.
func (t *Turn) clearParameters() {
	for _, path := range t.step.Parameters {
		was := t.marks("output", path)[path]
		if was.Created && t.isRival(was) && stampsAt(path)[path] == was.stamp {
			_ = os.Remove(path)
		}
	}
}

// removeWithin removes a file, and those of its folders up to top that are then empty.
func removeWithin(name, top string) {
	for rootfs.Within(name, top) && os.Remove(name) == nil {
		name = filepath.Dir(name)
	}
}

func isVacant(path string) bool {
	entries, err := os.ReadDir(path)
	return os.IsNotExist(err) || err == nil && len(entries) == 0
}

// Begin is for when the inputs are in place, and the step is about to run.
func (t *Turn) Begin() {
	var newest int64
	for path, left := range t.cleared {
		marks := map[string]mark{}
		for name, now := range stampsAt(path) {
			if left[name] != now {
				marks[name], newest = mark{stamp: now}, max(newest, now.Changed)
			}
		}
		_ = writeJSON(t.marksFile("input", path), marks)
	}
	t.before = map[string]stamps{}
	for _, path := range t.step.Outputs {
		t.before[path] = stampsAt(path)
		for _, was := range t.before[path] {
			newest = max(newest, was.Changed)
		}
	}
	// The kernel stamps files by a coarse clock, so a write within its tick might not show.
	const tick = 11 * time.Millisecond
	time.Sleep(min(tick, time.Until(time.Unix(0, newest).Add(tick))))
}

func (t *Turn) markOutputs() {
	ended := time.Now()
	for path, before := range t.before {
		old, marks := t.marks("output", path), map[string]mark{}
		for name, now := range stampsAt(path) {
			if was, existed := before[name]; was != now {
				marks[name] = mark{stamp: now, Run: t.step.Run, Step: t.step.Name, Ended: ended, Created: !existed}
			} else if old[name].stamp == now {
				marks[name] = old[name]
			}
		}
		if len(marks)+len(old) > 0 {
			_ = writeJSON(t.marksFile("output", path), marks)
		}
	}
}

// Foreign lists the files at an output's path that another step wrote and this one did not touch.
// For a parameter that is any step. An artifact may build on earlier ones, as make does, so for
// that it is another item of the same loop, or a step that ran at the same time.
func (t *Turn) Foreign(path string, parameter bool) (names []string) {
	for name, was := range t.marks("output", path) {
		if (parameter || t.isRival(was)) && t.before[path][name] == was.stamp && stampsAt(name)[name] == was.stamp {
			names = append(names, name)
		}
	}
	return names
}

var (
	attemptSuffix = regexp.MustCompile(`\(\d+\)$`)
	itemSuffix    = regexp.MustCompile(`(?s)\(\d+:.*?\)+([.\[]|$)`)
)

func (t *Turn) isRival(writer mark) bool {
	ours, theirs := attemptSuffix.ReplaceAllString(t.step.Name, ""), attemptSuffix.ReplaceAllString(writer.Step, "")
	sibling := writer.Run == t.step.Run && ours != theirs &&
		itemSuffix.ReplaceAllString(ours, "") == itemSuffix.ReplaceAllString(theirs, "")
	return sibling || writer.Ended.After(t.asked)
}
