package argo_test

import (
	"strings"
	"testing"

	"github.com/stile-workflows/stile/engine/lang/argo"
)

func TestCompileWhatDescribesAPod(t *testing.T) {
	template := mustCompile(t, `
kind: Workflow
spec:
  entrypoint: main
  imagePullSecrets: [{name: registry}]
  hostAliases: [{ip: 10.0.0.1, hostnames: [a]}]
  securityContext: {runAsGroup: 9}
  podResources: {limits: {cpu: 3}}
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
    {matchExpressions: [{key: kubernetes.io/arch, operator: NotIn, values: [amd64]}]}]}}}
  volumes:
  - {name: claim, persistentVolumeClaim: {claimName: data, readOnly: true}}
  - {name: keys, secret: {secretName: s, defaultMode: 0400, items: [{key: a, path: a}, {key: b, path: b, mode: 0500}]}}
  - name: all
    projected:
      defaultMode: 0444
      sources: [{secret: {name: s}}, {downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}]
  templates:
  - name: main
    serviceAccountName: ci.build
    metadata: {labels: {team: a}}
    hostAliases: [{ip: 10.0.0.2, hostnames: [b]}]
    securityContext: {runAsUser: 1, runAsNonRoot: true, fsGroup: 5}
    archiveLocation: {s3: {bucket: b, key: runs/}}
    outputs: {artifacts: [{name: out, path: /out}, {name: keyed, path: /k, s3: {key: k}}]}
    container:
      image: app
      imagePullPolicy: Always
      securityContext: {runAsNonRoot: false, capabilities: {add: [CAP_NET_ADMIN]}}
      resources: {requests: {ephemeral-storage: 30Gi}}
      livenessProbe: {tcpSocket: {port: 80}, failureThreshold: 1}
      volumeMounts: [{name: claim, mountPath: /c, subPathExpr: $(A)}, {name: keys, mountPath: /k}, {name: all, mountPath: /a}]
`, argo.Options{}).Templates["main"]
	wantJSON(t, template.Action.Pod, `{
		"serviceAccount": "ci.build", "pullSecrets": ["registry"], "arch": "arm64", "sharedFiles": true,
		"hostAliases": [{"ip": "10.0.0.1", "names": ["a"]}, {"ip": "10.0.0.2", "names": ["b"]}],
		"containers": [{
			"name": "main", "image": "app", "pull": "Always", "cpu": "3", "disk": "30Gi", "liveness": {"port": "80", "failures": 1},
			"security": {"user": 1, "capabilities": ["NET_ADMIN"]},
			"mounts": [{"volume": "claim", "path": "/c", "subPath": "$(A)", "expand": true, "readOnly": true},
				{"volume": "keys", "path": "/k"}, {"volume": "all", "path": "/a"}]}],
		"volumes": [
			{"name": "claim", "kind": "claim", "outside": "data"},
			{"name": "keys", "kind": "projected", "parts": [
				{"name": "", "kind": "secret", "source": {"name": "s"}, "files": {"a": "a"}, "mode": 256},
				{"name": "", "kind": "secret", "source": {"name": "s"}, "files": {"b": "b"}, "mode": 320}]},
			{"name": "all", "kind": "projected", "parts": [
				{"name": "", "kind": "secret", "source": {"name": "s"}, "mode": 292},
				{"name": "", "kind": "text", "mode": 292,
					"texts": {"labels": "team=\"a\"\nworkflows.argoproj.io/workflow=\"{{workflow.name}}\""}}]}]}`)
	outputs := template.Outputs.Artifacts
	wantJSON(t, []any{outputs[0].Location.S3, outputs[1].Location.S3}, `[{"bucket": "b", "key": "runs/out.tgz"}, {"bucket": "b", "key": "k"}]`)
}

func TestNumbersStayAsTypedOnlyInOurOwnFiles(t *testing.T) {
	const file = `
apiVersion: VERSION
kind: WorkflowTemplate
metadata: {name: t}
spec:
  entrypoint: main
  arguments: {parameters: [{name: code, value: 010, enum: [010]}]}
  templates:
  - {name: main, steps: [[{name: a, template: work, withItems: [3.10, 010, {v: 1.50}]}]]}
  - {name: work, retryStrategy: {limit: 1_0}, container: {command: [echo], args: [ARGUMENT]}}
`
	for version, c := range map[string]struct{ argument, want string }{
		"stile/v1":             {"3.10", `["010", "[3.10,\"010\",{\"v\":1.50}]", "10", ["3.10"]]`},
		"argoproj.io/v1alpha1": {`"3.10"`, `["8", "[3.1,8,{\"v\":1.5}]", "10", ["3.10"]]`},
	} {
		text := strings.NewReplacer("VERSION", version, "ARGUMENT", c.argument).Replace(file)
		listed := "kind: List\nitems:\n  -" + strings.ReplaceAll(text, "\n", "\n    ")
		for _, text := range []string{text, string(argo.Split(yamlFile("f.yaml", listed))[0].File.Data)} {
			program := mustCompile(t, text, argo.Options{})
			work := program.Templates["work"]
			wantJSON(t, []any{
				program.Entry.Arguments.Parameters[0].Value, program.Templates["main"].Group.Stages[0][0].Loop.Items,
				work.Retry.Limit, work.Action.Pod.Containers[0].Args,
			}, c.want)
		}
	}
}
