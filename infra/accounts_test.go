//go:build aws

package infra_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"

	"github.com/stile-workflows/stile/infra"
	"github.com/stile-workflows/stile/internal/home/aws/stack"
)

// namedInJSON has what once took the construct, and lists far beyond a function's environment.
func namedInJSON() []byte {
	var secrets []string
	for i := range 400 {
		secrets = append(secrets, fmt.Sprintf(`"service-number-%d"`, i))
	}
	const role, network = `"arn:aws:iam::111111111111:role/`, `{"vpcID": "vpc-00000001", "securityGroupIDs": ["sg-00000001"], "subnetIDs": `
	return []byte(`{
		"secrets": [` + strings.Join(secrets, ",") + `],
		"serviceAccounts": [{"name": "ci.builder", "roleARN": ` + role + `ci"}, {"name": "ci.tester", "roleARN": ` + role + `ci"}],
		"runners": [{"name": "data", "roleARN": ` + role + `data", "network": ` + network + `["subnet-000000a1"]}}],
		"fargate": {"images": ["node:*"], "network": ` + network + `["subnet-000000b1", "subnet-000000b2"], "public": true}}
	}`)
}

func TestPropertiesOfAnySizeNameRolesAndNetworks(t *testing.T) {
	scope, dir := newStack(t)
	withAgent(t, dir)
	props := infra.Props{Dir: dir}
	if err := json.Unmarshal(namedInJSON(), &props); err != nil {
		t.Fatal(err)
	}
	if _, err := infra.New(scope, "Stile", props); err != nil {
		t.Fatal(err)
	}
	template := assertions.Template_FromStack(scope, nil)
	template.ResourceCountIs(new("AWS::EC2::VPC"), new(0.0))
	template.HasResourceProperties(new("AWS::Lambda::Function"), object{
		"Role": "arn:aws:iam::111111111111:role/data", "VpcConfig": object{"SubnetIds": []any{"subnet-000000a1"}, "SecurityGroupIds": []any{"sg-00000001"}},
	})
	template.ResourcePropertiesCountIs(new("AWS::IAM::Policy"), object{"Roles": []any{"ci"}}, new(1.0))
	template.HasResourceProperties(new("AWS::IAM::Policy"), object{"Roles": []any{"ci"}, "PolicyDocument": object{
		"Statement": assertions.Match_ArrayWith(&[]any{assertions.Match_ObjectLike(&object{"Effect": "Deny", "Action": "dynamodb:*"})}),
	}})

	text := readSettings(t, scope)
	var deployed stack.Settings
	if err := json.Unmarshal(text, &deployed); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	if f := deployed.Fargate; len(deployed.Secrets) != 400 || !f.PublicIP || fmt.Sprint(f.Subnets) != "[subnet-000000b1 subnet-000000b2]" {
		t.Errorf("the settings are %s", text)
	}

	// lint --aws reads the same JSON without the CDK, and must come to the same rules.
	var properties stack.Properties
	if err := json.Unmarshal(namedInJSON(), &properties); err != nil {
		t.Fatal(err)
	}
	offline := properties.Settings()
	offline.Bucket, offline.Machine, offline.Own = deployed.Bucket, deployed.Machine, deployed.Own
	if got, want := string(offline.Rules()), string(deployed.Rules()); got != want {
		t.Errorf("lint assumes\n%s\nbut the stack has\n%s", got, want)
	}
}
