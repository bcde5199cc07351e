//go:build aws

package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/efs"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/home/aws/cloud"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/record"
	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/emulator"
)

// keepsVolumes follows the volumes of runs to their removal. A run answers with the lines in its own, in a claim and in a host path.
func keepsVolumes(t *testing.T, p *place, tasks *ecs) {
	failed := p.submit(t, "fargate/volumes", "with-volume", "last=false").end(model.Failed, "1 1 1").closed()
	cut := p.submit(t, "fargate/volumes", "with-another", "last=wget -qO- "+p.site.url+"/hold/with-another")
	p.site.awaitHeld(t, "with-another")
	sweepOnce(t, p.rig) // which must leave a running step its volume
	check(t, p.Terminate(t.Context(), cut.name, runs.Request{}))
	p.site.awaitGone(t, "with-another")
	cut.end(model.Failed, "").closed()
	sweepUntil(t, p, tasks, 2)

	u := newTerminal(t, p.rig)
	u.stile(0, "retry with-volume -p last=true --wait")
	failed.end(model.Succeeded, "2 3 3").closed()
	u.stile(0, "retry with-volume --from count --wait")
	failed.end(model.Succeeded, "1 4 4").closed()
	u.stile(1, "retry with-another -p last=false --wait")
	cut.end(model.Failed, "2 5 5").closed()
	sweepUntil(t, p, tasks, 1)

	check(t, p.Delete(t.Context(), cut.name))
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
		rows, err := cloud.NewVolumeFolders(p.home.Runs.Storage).List(t.Context(), store.Query{})
		check(t, err)
		return len(rows) == kept
	})
	id := p.settings.Fargate.FileSystem
	folders, err := os.ReadDir(filepath.Join(tasks.fileSystem(id), cloud.VolumeRoot))
	check(t, err)
	points, err := efs.NewFromConfig(p.emulator.Config()).DescribeAccessPoints(t.Context(), &efs.DescribeAccessPointsInput{FileSystemId: &id})
	check(t, err)
	lasting := len(p.settings.Fargate.Volumes) + 1 // the remover's
	if len(folders) != kept || len(points.AccessPoints) != lasting {
		t.Errorf("there are %d folders and %d access points; want %d and %d", len(folders), len(points.AccessPoints), kept, lasting)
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
