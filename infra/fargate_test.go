//go:build aws

package infra_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"

	"github.com/stile-workflows/stile/infra"
)

// withAgent adds to a folder of functions those of Fargate.
func withAgent(t *testing.T, dir string) string {
	for _, name := range []string{"desk/bootstrap", "stopped/bootstrap", "agent/amd64", "agent/bootstrap"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// synthesize returns the JSON of a stack's resources, and then that of its settings.
func synthesize(t *testing.T, stack awscdk.Stack, props infra.Props) string {
	if _, err := infra.New(stack, "Stile", props); err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal((*assertions.Template_FromStack(stack, nil).ToJSON())["Resources"])
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + string(readSettings(t, stack))
}

// readSettings returns the file that the functions get in a layer.
func readSettings(t *testing.T, stack awscdk.Stack) []byte {
	files, _ := filepath.Glob(filepath.Join(*awscdk.Stage_Of(stack).Outdir(), "stile-settings.*", "*"))
	if len(files) != 1 {
		t.Fatalf("the files of settings are %q", files)
	}
	text, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestFargateByDefault(t *testing.T) {
	stack, dir := newStack(t)
	resources := synthesize(t, stack, infra.Props{Dir: withAgent(t, dir), Fargate: &infra.Fargate{Images: []string{"python:*"}}})
	for _, costly := range []string{"AWS::EC2::NatGateway", "AWS::EC2::EIP", "AWS::EC2::VPCEndpoint", "ProvisionedThroughput", "Custom::", "CapacityProviders"} {
		if strings.Contains(resources, costly) {
			t.Errorf("the stack has %s", costly)
		}
	}
	if count := strings.Count(resources, "SecurityGroupIngress"); count != 1 {
		t.Errorf("%d groups let something in, want only the file system's", count)
	}
	const role = `\{"Fn::GetAtt":\["Stile%Role\w+","Arn"\]\}`
	for what, pattern := range map[string]string{
		"only tasks at its file system": `"SecurityGroupIngress":\[\{"Description":"Tasks","FromPort":2049,"IpProtocol":"tcp",` +
			`"SourceSecurityGroupId":\{"Fn::GetAtt":\["StileFargateTasks\w+","GroupId"\]\},"ToPort":2049\}\]`,
		"a denial of mounts that have no access point": `"Condition":\{"Null":\{"elasticfilesystem:AccessPointArn":"true"\}\},"Effect":"Deny"`,
		"a denial of the remover's access point":       `:access-point/",\{"Ref":"StileFargateVolumesRuns\w+"\}\]\]\}\}\},"Effect":"Deny"`,
		"public addresses":                             `"publicIP":true`,
		"a rule for its cluster":                       `"detail":\{"clusterArn":\[[^]]*:cluster/ShopStile\w+-steps"\]\]\}\],"lastStatus":\["STOPPED"\]\},"detail-type":\["ECS Task State Change"\]`,
		"leave for the rule":                           `"Principal":"events.amazonaws.com","SourceArn":\{"Fn::GetAtt":\["StileFargateStops`,
		"only two roles to pass": `"Action":"iam:PassRole","Condition":\{"StringEquals":\{"iam:PassedToService":"ecs-tasks.amazonaws.com"\}\},"Effect":"Allow","Resource":\[` +
			strings.Replace(role, "%", "Fargate", 1) + "," + strings.Replace(role, "%", "Runnerdefault", 1) + `\]`,
		"a runner's role that ECS may take": `"Service":"lambda.amazonaws.com"\}\},\{[^}]*"Service":"ecs-tasks.amazonaws.com"`,
	} {
		if !regexp.MustCompile(pattern).MatchString(resources) {
			t.Errorf("the stack lacks %s", what)
		}
	}
}

func TestSpotInPrivateSubnets(t *testing.T) {
	stack, dir := newStack(t)
	fargate := &infra.Fargate{Images: []string{"*"}, Spot: true, Vpc: awsec2.NewVpc(stack, new("Theirs"), nil)}
	resources := synthesize(t, stack, infra.Props{Dir: withAgent(t, dir), Fargate: fargate})
	// The ids that only CloudFormation knows are joined into the functions' variable.
	private, public := strings.Contains(resources, `\"",{"Ref":"TheirsPrivateSubnet1`), strings.Contains(resources, `\"",{"Ref":"TheirsPublic`)
	if !private || public || strings.Contains(resources, "publicIP") || strings.Contains(resources, "StileFargateVpc") {
		t.Error("the tasks are not kept to the private subnets of the given VPC")
	}
	if !strings.Contains(resources, `"CapacityProviders":["FARGATE_SPOT"]`) {
		t.Error("the cluster cannot use Spot")
	}
}

func TestBadFargate(t *testing.T) {
	stack, dir := newStack(t)
	all := []string{"*"}
	for want, fargate := range map[string]infra.Fargate{
		"has no Images":       {},
		"give 21 to 200":      {Images: all, DiskGB: 5},
		"TimeoutSeconds":      {Images: all, TimeoutSeconds: -1},
		"their Vpc":           {Images: all, Subnets: &awsec2.SubnetSelection{}},
		"FileSystemID too":    {Images: all, Volumes: map[string]infra.Volume{"data": {AccessPointID: "fsap-01"}}},
		"such as fs-":         {Images: all, Volumes: map[string]infra.Volume{"data": {FileSystemID: "data"}}},
		"no slash at its end": {Images: all, Volumes: map[string]infra.Volume{"/data/": {}}},
	} {
		if _, err := infra.New(stack, "Stile", infra.Props{Dir: withAgent(t, dir), Fargate: &fargate}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
