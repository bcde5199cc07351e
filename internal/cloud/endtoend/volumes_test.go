//go:build aws

package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stile-workflows/stile/internal/cloud/stack"
	"github.com/stile-workflows/stile/internal/cloud/volume"
	"github.com/stile-workflows/stile/internal/emulator"
	"github.com/stile-workflows/stile/internal/model"
	"github.com/stile-workflows/stile/internal/record"
	"github.com/stile-workflows/stile/internal/store"
)

// keepsVolumes follows the volumes of runs to their removal. A run answers with the lines in its own, and in a claim.
func keepsVolumes(t *testing.T, p *place, tasks *ecs) {
	retried := p.submit(t, "fargate/volumes", "with-volume", "code=1").end(model.Failed, "1 1").closed()
	deleted := p.submit(t, "fargate/volumes", "with-another", "code=1").end(model.Failed, "1 2").closed()
	sweepUntil(t, p, tasks, 2)

	u := newTerminal(t, p.rig)
	u.stile(0, "retry with-volume -p code=0 --wait")
	retried.end(model.Succeeded, "2 3").closed()
	u.stile(0, "retry with-volume --from count --wait")
	retried.end(model.Succeeded, "1 4").closed()
	sweepUntil(t, p, tasks, 1)

	check(t, p.Delete(t.Context(), deleted.name))
	sweepUntil(t, p, tasks, 0)
}

func (e *execution) closed() *execution {
	e.await("its closing", func(*model.State) bool {
		open, err := e.home.Runs.IsOpen(e.t.Context(), e.id)
		check(e.t, err)
		return !open
	})
	return e
}

// sweepUntil sweeps until so many runs have a folder, and checks that no more is left of any.
func sweepUntil(t *testing.T, p *place, tasks *ecs, kept int) {
	t.Helper()
	emulator.Eventually(t, "the removal of volumes", func() bool {
		sweepOnce(t, p.rig)
		rows, err := volume.NewFolders(p.home.Runs.Storage).List(t.Context(), store.Query{})
		check(t, err)
		return len(rows) == kept
	})
	id := p.settings.Fargate.FileSystem
	folders, err := os.ReadDir(filepath.Join(tasks.fileSystem(id), "runs"))
	check(t, err)
	points, err := efs.NewFromConfig(p.emulator.Config()).DescribeAccessPoints(t.Context(), &efs.DescribeAccessPointsInput{FileSystemId: &id})
	check(t, err)
	if len(folders) != kept || len(points.AccessPoints) != 1 {
		t.Errorf("there are %d folders and %d access points; want %d, and only the claim's", len(folders), len(points.AccessPoints), kept)
	}
}

// expiresLogins brings forward the day after the pipeline's.
func expiresLogins(t *testing.T, r *rig) {
	copies := func() (names []string) {
		all, err := secretsmanager.NewFromConfig(r.emulator.Config()).ListSecrets(t.Context(), &secretsmanager.ListSecretsInput{})
		check(t, err)
		for _, secret := range all.SecretList {
			if strings.HasPrefix(*secret.Name, r.settings.Own+stack.LoginsName) && secret.DeletedDate == nil {
				names = append(names, *secret.Name)
			}
		}
		return names
	}
	sweepOnce(t, r)
	names := copies()
	if len(names) == 0 {
		t.Fatal("no copy of a login has lasted its day")
	}
	for _, name := range names {
		check(t, record.NewAgenda[struct{}](r.home.Runs.Storage, "login-expiry").Add(t.Context(), 1, name, struct{}{}))
	}
	sweepOnce(t, r)
	if left := copies(); len(left) > 0 {
		t.Errorf("%q outlived their day", left)
	}
}
