//go:build aws

package endtoend

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/storage/store"
)

// storage are the cases of what the bucket keeps. They take turns, since one of them winds all of it back.
func storage(t *testing.T, r *rig) {
	t.Run("a cut artifact", func(t *testing.T) { newTerminal(t, r).failsOnCutArtifact() })
	t.Run("a damaged run", func(t *testing.T) { newTerminal(t, r).endsDamagedRun() })
	t.Run("a crashed runner", func(t *testing.T) { newTerminal(t, r).keepsOutput() })
	t.Run("a restored table", func(t *testing.T) { newTerminal(t, r).restores() })
}

// cutAtGate starts a run, and once that waits cuts its blobs whose keys have some text.
func (u terminal) cutAtGate(name, text string) model.RunID {
	e := u.aws.submit(u.T, "kept", name, "wait=true")
	u.await("get "+name, "stile resume")
	keys, err := u.home.Bucket.List(u.Context(), e.id.BlobPrefix())
	check(u.T, err)
	for _, key := range keys {
		if strings.Contains(key, text) {
			check(u.T, u.home.Bucket.Put(u.Context(), key, strings.NewReader("1\n2\n")))
		}
	}
	return e.id
}

func (u terminal) failsOnCutArtifact() {
	u.cutAtGate("cut", "/artifacts/")
	u.stile(1, "cp cut . --artifact-name file", "damaged")
	u.stile(0, "resume cut")
	u.await("get cut", "damaged")

	u.stile(0, "cp cut . --artifact-name parts --path parts")
	if got := u.read("parts/a +é") + u.read("parts/b +é"); got != "a\nb\n" {
		u.Errorf("the folder has %q", got)
	}
}

func (u terminal) endsDamagedRun() {
	id := u.cutAtGate("damaged", "/values/")
	u.stile(0, "terminate damaged", "terminated")
	if open, err := u.home.Runs.IsOpen(u.Context(), id); open || err != nil {
		u.Errorf("it is still open, and so keeps its locks: %v", err)
	}
	u.stile(0, "delete damaged")
}

func (u terminal) keepsOutput() {
	e := u.aws.submit(u.T, "printing", "printing")
	u.await("logs printing --no-prefix", "^before$")
	u.emulator.Kill(u.T, "Runnerdoomed")
	e.end(model.Succeeded, "")
	u.stile(0, "logs printing --no-prefix", `\Abefore\nstile: the step started again here, as attempt 2\nbefore\nafter\n\z`)
}

// restores deletes a run, and puts back its rows as a restored table has them.
func (u terminal) restores() {
	ctx, table := u.Context(), u.home.Runs.Store
	// moto's CloudFormation passes over the bucket's versioning.
	_, err := s3.NewFromConfig(u.emulator.Config()).PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: &u.settings.Bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	check(u.T, err)
	id := u.aws.submit(u.T, "kept", "restored").end(model.Succeeded, "").id
	u.await("list --completed", "^restored ")
	entries, err := table.Entries(ctx, id, 1)
	check(u.T, err)
	var records []store.Record
	for _, key := range []store.Key{{Kind: "run", Name: string(id)}, {Kind: "name", Name: "restored"}} {
		record, err := table.Get(ctx, key)
		check(u.T, err)
		records = append(records, record)
	}
	then := time.Now().UTC().Format(time.RFC3339)
	u.stile(0, "delete restored")

	for _, entry := range entries {
		check(u.T, table.Append(ctx, id, entry))
	}
	for _, record := range records {
		record.Version = store.Absent
		_, err := table.Put(ctx, record)
		check(u.T, err)
	}
	u.stile(1, "cp restored .", "damaged")
	u.stile(0, "restore-bucket "+u.settings.Bucket+" "+then, "blobs restored: [1-9]")
	u.stile(0, "restore-bucket "+u.settings.Bucket+" "+then, "blobs restored: 0")
	u.stile(0, "logs restored --no-prefix", `^9999\n10000\na\nb\n10000\n\z`)
	u.stile(0, "cp restored .")
}
