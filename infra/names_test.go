//go:build aws

package infra_test

import (
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"

	"github.com/stile-workflows/stile/infra"
)

// CloudFormation replaces a resource whose logical id changes. The file has those that were released: only ever add to it.
func TestReleasedResourcesKeepTheirLogicalIDs(t *testing.T) {
	stack, dir := newStack(t)
	props := infra.Props{Dir: withAgent(t, dir), Fargate: &infra.Fargate{Images: []string{"alpine:*"}}}
	if _, err := infra.New(stack, "Stile", props); err != nil {
		t.Fatal(err)
	}
	resources := (*assertions.Template_FromStack(stack, nil).ToJSON())["Resources"].(object)
	released, err := os.ReadFile("testdata/logical-ids.txt")
	if err != nil {
		t.Fatal(err)
	}
	for id := range strings.FieldsSeq(string(released)) {
		if resources[id] == nil {
			t.Errorf("%s is gone", id)
		}
	}
}
