package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// TestOnACluster runs scripts against one real API server. Each has the namespace $NS, which
// is that of the context "here" in its $KUBECONFIG. The command "cluster NAME" adds another server's.
func TestOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartCluster(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "cluster"),
		Setup: func(env *testscript.Env) error {
			namespace, config := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-"), filepath.Join(env.WorkDir, "here.conf")
			env.Vars = append(append(env.Vars, environment(env.WorkDir)...),
				"HOME="+env.WorkDir, "KUBECONFIG="+config, "NS="+namespace, "GUEST="+cluster.GuestToken)
			return os.WriteFile(config, []byte(cluster.Kubeconfig("here", namespace)), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "await": await,
			"cluster": func(ts *testscript.TestScript, _ bool, args []string) {
				config := ts.MkAbs(args[0] + ".conf")
				ts.Check(os.WriteFile(config, []byte(testenv.StartCluster(t).Kubeconfig(args[0], "default")), 0o600))
				ts.Setenv("KUBECONFIG", ts.Getenv("KUBECONFIG")+string(os.PathListSeparator)+config)
			},
		},
	})
}
