package steplog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/blob"
	"github.com/stile-workflows/stile/internal/storage/blob/folder"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readByPages takes one chunk at a time, and keeps only the bookmark's JSON in between.
func readByPages(t *testing.T, blobs blob.Store, h History, at *Bookmark) (text string, fault error) {
	for more := true; more; {
		more = false
		for chunk, err := range h.Read(t.Context(), blobs, at) {
			text, fault, more = text+chunk.Text, err, err == nil
			break
		}
		data, err := json.Marshal(at)
		*at = Bookmark{}
		must(t, errors.Join(err, json.Unmarshal(data, at)))
	}
	return text, fault
}

func attemptOutput(number int) Output { return Output{"run", model.Attempt{Node: 1, Number: number}} }

func TestAStepKeepsWhatEachAttemptPrinted(t *testing.T) {
	blobs := folder.New(t.TempDir())
	first := NewUploader(t.Context(), blobs, attemptOutput(3))
	first.Add(model.Chunk{Text: "one\n"})
	first.send()
	first.Add(model.Chunk{Text: "no end"})
	first.Close(false)
	lines := Lines{Key: attemptOutput(4).Key(0)}
	second := lines.Append(lines.Append(nil, model.Chunk{Text: "two\n"}), model.Chunk{Text: "half written\n"})
	must(t, blobs.Put(t.Context(), lines.Key, bytes.NewReader(second[:len(second)-5])))
	last := NewUploader(t.Context(), blobs, attemptOutput(5))
	last.Add(model.Chunk{Text: "th"})
	last.Close(true)

	const before = "one\nno end\nstile: the step started again here, as attempt 2\n" +
		"two\nstile: the step printed more here, which was cut off\nstile: the step started again here, as attempt 3\n"
	n := &model.Node{ID: 1, Kind: model.KindPod, Status: model.Status{Attempt: 5}}
	expect := func(phase model.Phase, at *Bookmark, want string) {
		t.Helper()
		n.Status.Phase = phase
		if got, err := readByPages(t, blobs, HistoryOf("run", n, 3), at); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", phase, got, err, want)
		}
	}
	var follower Bookmark
	expect(model.Running, &follower, before+"th")
	expect(model.Error, new(Bookmark), before+"th\n")
	n.Status.Log = &model.Log{Chunks: []model.Chunk{{Text: "three\n"}}}
	expect(model.Succeeded, &follower, "ree\n")
	expect(model.Succeeded, new(Bookmark), before+"three\n")
}

func TestAQuickStepUploadsNothing(t *testing.T) {
	blobs := folder.New(t.TempDir())
	u := NewUploader(t.Context(), blobs, attemptOutput(1))
	u.Add(model.Chunk{Text: "quick\n"})
	u.Close(false)
	if keys, err := blobs.List(t.Context(), "runs/"); len(keys) > 0 || err != nil {
		t.Errorf("got %q, %v", keys, err)
	}
}

// flaky refuses its first write.
type flaky struct {
	blob.Store
	tried bool
}

func (f *flaky) Put(ctx context.Context, key string, body io.ReadSeeker) error {
	if !f.tried {
		f.tried = true
		return errors.New("not now")
	}
	return f.Store.Put(ctx, key, body)
}

func TestAFailedUploadLeavesNoGap(t *testing.T) {
	blobs := &flaky{Store: folder.New(t.TempDir())}
	u := NewUploader(t.Context(), blobs, attemptOutput(1))
	u.Add(model.Chunk{Text: "a\n"})
	u.send()
	u.Add(model.Chunk{Text: "b\n"})
	u.Close(true)
	h := History{Last: attemptOutput(1), First: 1, Unrecorded: true}
	if got, err := readByPages(t, blobs, h, new(Bookmark)); got != "a\nb\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// oneBlob holds the same bytes under every key.
type oneBlob struct {
	blob.Store
	data []byte
}

func (b oneBlob) Get(context.Context, string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(b.data)), nil
}

func TestEveryFlipAndCutOfALogIsDamage(t *testing.T) {
	blobs, r := folder.New(t.TempDir()), NewRecorder(t.TempDir(), "log", nil)
	want := strings.Repeat("a line\n", 60)
	for range 3 {
		_, _ = io.WriteString(r.Stream("", false), want)
	}
	log, err := r.Finish(t.Context(), blobs, true)
	must(t, err)
	whole, err := codec.Get(t.Context(), blobs, log.Blob)
	must(t, err)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		for _, data := range [][]byte{flipped, whole[:i]} {
			got, err := readByPages(t, oneBlob{data: data}, History{Log: log}, new(Bookmark))
			if !errors.Is(err, codec.ErrDamaged) || !strings.HasPrefix(want+want+want, got) {
				t.Fatalf("at byte %d: got %v, after %q", i, err, got)
			}
		}
	}
}

func TestALogOfVersion1IsRead(t *testing.T) {
	blobs := oneBlob{data: []byte(`{"text":"a"}` + "\n" + `{"stderr":true,"text":"b"}` + "\n")}
	if got, err := readByPages(t, blobs, History{Log: &model.Log{Blob: "log"}}, new(Bookmark)); got != "ab" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
