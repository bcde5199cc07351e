package secret_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/executor/secret"
)

func TestLocal(t *testing.T) {
	home := t.TempDir()
	err := os.CopyFS(home, fstest.MapFS{
		"outside":                 {Data: []byte("no")},
		"secrets/my-db/user.name": {Data: []byte("file")},
		"secrets/my-db/password":  {Data: []byte("p\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(home, "secrets")
	source := secret.Local([]string{"STILE_SECRET_MY_DB_USER_NAME=a=b", "STILE_SECRET_MY_DB_PORT=", "PATH=x"}, dir)

	all, err := source.All(t.Context(), "my-db")
	if diff := cmp.Diff(map[string]string{"user.name": "a=b", "password": "p\n", "PORT": ""}, all); diff != "" || err != nil {
		t.Error(diff, err)
	}
	_, err = source.Get(t.Context(), "my-db", "host")
	want := "secret not found: set the variable STILE_SECRET_MY_DB__HOST, or put the value in the file " + dir + "/my-db/host"
	if !errors.Is(err, secret.ErrNotFound) || err.Error() != want {
		t.Errorf("got %v", err)
	}
	if _, err := source.All(t.Context(), "other"); !errors.Is(err, secret.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	for _, ref := range [][2]string{{"..", "outside"}, {"my-db", "../../outside"}, {"", "x"}, {home, "outside"}} {
		if value, err := source.Get(t.Context(), ref[0], ref[1]); err == nil || errors.Is(err, secret.ErrNotFound) {
			t.Errorf("%q gave %q, %v", ref, value, err)
		}
	}
	if values, err := source.All(t.Context(), ".."); err == nil {
		t.Errorf("the parent folder gave %v", values)
	}
}

func TestAWholeSecretTakesNoVariableOfAnother(t *testing.T) {
	source := secret.Local([]string{
		"STILE_SECRET_DB_PASSWORD=old", "STILE_SECRET_DB__PASSWORD=staging", "STILE_SECRET_DB__API_KEY=a", "STILE_SECRET_DB_PORT=1",
		"STILE_SECRET_DB__LOG__LEVEL=2", "STILE_SECRET_DB_PROD__PASSWORD=production", "STILE_SECRET_DBX_USER=x",
		"STILE_SECRET_APP_EU_TOKEN=whose",
	}, t.TempDir())
	for name, want := range map[string]map[string]string{
		"db":      {"PASSWORD": "staging", "API_KEY": "a", "PORT": "1", "LOG__LEVEL": "2"},
		"db-prod": {"PASSWORD": "production"},
		"app-eu":  {"TOKEN": "whose"},
		"db--log": nil,
		"db-":     nil,
	} {
		got, err := source.All(t.Context(), name)
		if diff := cmp.Diff(want, got); diff != "" || (want == nil) != errors.Is(err, secret.ErrNotFound) {
			t.Error(name, diff, err)
		}
	}
	got, err := source.All(t.Context(), "app")
	if err == nil || errors.Is(err, secret.ErrNotFound) ||
		!strings.HasSuffix(err.Error(), "as in STILE_SECRET_APP__EU_TOKEN or STILE_SECRET_APP_EU__TOKEN") {
		t.Errorf("an ambiguous variable gives %q, %v", got, err)
	}
	for _, ref := range [][2]string{{"db", "prod-password"}, {"db", "prod__password"}, {"db-api", "key"}} {
		if value, err := source.Get(t.Context(), ref[0], ref[1]); !errors.Is(err, secret.ErrNotFound) {
			t.Errorf("%q gave %q, %v", ref, value, err)
		}
	}
}

func TestReferences(t *testing.T) {
	var want []string
	ref := func(key string) *model.KeyRef {
		want = append(want, "s/"+key)
		return &model.KeyRef{Name: "s", Key: key}
	}
	header := func(key string) []model.Header { return []model.Header{{Name: "plain"}, {Secret: ref(key)}} }
	task := &model.Task{
		Action: model.Action{Pod: &model.Pod{
			Init:       []model.Container{{Env: []model.EnvVar{{Secret: ref("env")}, {ConfigMap: &model.KeyRef{Name: "map"}}}}},
			Containers: []model.Container{{EnvFrom: []model.EnvFrom{{Secret: ref("")}, {Secret: &model.KeyRef{Name: "s"}}}}},
			Sidecars:   []model.Container{{Readiness: &model.Probe{Headers: header("probe")}}},
			Volumes: []model.Volume{
				{Kind: model.VolumeSecret, Source: &model.KeyRef{Name: "s"}, Files: map[string]string{ref("file").Key: "f"}},
				{Kind: model.VolumeConfigMap, Source: &model.KeyRef{Name: "map"}},
			},
		}},
		Inputs: []model.Artifact{{}, {Location: &model.Location{HTTP: &model.HTTPLocation{
			Headers: header("h"), Username: ref("u"), Password: ref("p"), ClientCert: ref("cert"), ClientKey: ref("key"),
			OAuth2: &model.OAuth2{ClientID: ref("id"), ClientSecret: ref("secret"), TokenURL: ref("url")},
		}}}, {Location: &model.Location{Git: &model.GitLocation{Username: ref("gu"), Password: ref("gp"), SSHKey: ref("ssh")}}}},
		Artifacts: []model.Artifact{{Location: &model.Location{S3: &model.S3Location{
			Bucket: "b", AccessKey: ref("ak"), SecretKey: ref("sk"), SessionToken: ref("st"),
		}}}},
	}
	request := &model.Task{Action: model.Action{HTTP: &model.HTTP{Headers: header("step")}}}
	var got []string
	for _, r := range append(secret.References(task), secret.References(request)...) {
		got = append(got, r.Name+"/"+r.Key)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCollect(t *testing.T) {
	source := secret.Static{"a": {"x": "1", "y": "2"}, "b": {"z": "3"}}
	task := func(refs ...model.KeyRef) *model.Task {
		var c model.Container
		for _, ref := range refs {
			c.Env = append(c.Env, model.EnvVar{Secret: &ref})
		}
		return &model.Task{Action: model.Action{Pod: &model.Pod{Containers: []model.Container{c}}}}
	}
	optional := model.KeyRef{Name: "c", Key: "k", Optional: true}
	got, err := secret.Collect(t.Context(), source, task(model.KeyRef{Name: "a", Key: "x"}, model.KeyRef{Name: "b"}, optional))
	if diff := cmp.Diff(secret.Static{"a": {"x": "1"}, "b": {"z": "3"}}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if _, err := secret.Collect(t.Context(), source, task(optional, model.KeyRef{Name: "c", Key: "k"})); !errors.Is(err, secret.ErrNotFound) {
		t.Errorf("a secret that one use requires: %v", err)
	}
}
