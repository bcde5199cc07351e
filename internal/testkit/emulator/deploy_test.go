//go:build aws

package emulator

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestDeployedMachineParksAndResumes(t *testing.T) {
	t.Parallel()
	cloud, ctx := Start(t), t.Context()
	outputs, err := cloud.deploy("testdata/assembly", map[string]string{"Park": buildFunction(t)})
	must(t, err)
	park := cloud.Function(t, "Park")
	if park.Timeout != 90*time.Second || park.MemoryMB != 256 || park.Env["TABLE"] != outputs["Table"] || !strings.Contains(park.Role, ":role/") {
		t.Errorf("the function is not as deployed: %+v", park)
	}

	machines, tables := sfn.NewFromConfig(cloud.Config()), dynamodb.NewFromConfig(cloud.Config())
	for _, name := range []string{"first", "second"} {
		started, err := machines.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: aws.String(outputs["Machine"]), Name: &name})
		must(t, err)
		var parked []map[string]types.AttributeValue
		Eventually(t, "the token", func() bool {
			found, err := tables.Scan(ctx, &dynamodb.ScanInput{TableName: aws.String(outputs["Table"]), ConsistentRead: aws.Bool(true)})
			must(t, err)
			parked = found.Items
			return len(parked) > 0
		})
		delete(parked[0], "padding")
		_, err = tables.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: aws.String(outputs["Table"]), Key: parked[0]})
		must(t, err)

		token, output := parked[0]["sk"].(*types.AttributeValueMemberS).Value, `{"run":"`+name+`"}`
		_, err = machines.SendTaskSuccess(ctx, &sfn.SendTaskSuccessInput{TaskToken: &token, Output: &output})
		must(t, err)
		var execution *sfn.DescribeExecutionOutput
		Eventually(t, "the end", func() bool {
			execution, err = machines.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: started.ExecutionArn})
			must(t, err)
			return execution.Status != "RUNNING"
		})
		if execution.Status != "SUCCEEDED" || strings.ReplaceAll(aws.ToString(execution.Output), " ", "") != output {
			t.Fatalf("ended %s with %s: %s", execution.Status, aws.ToString(execution.Output), aws.ToString(execution.Cause))
		}
	}
	_, err = s3.NewFromConfig(cloud.Config()).PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(outputs["Bucket"]), Key: aws.String("a/b c")})
	must(t, err)

	table := "arn:aws:dynamodb:us-east-1:123456789012:table/" + outputs["Table"]
	for _, want := range []Call{
		{Caller: CallerTest, Service: "states", Action: "StartExecution", Resource: outputs["Machine"], Status: 200},
		{Caller: CallerStateMachine, Service: "lambda", Action: "InvokeFunction", Resource: park.ARN, Status: 200},
		{Caller: "Park", Service: "dynamodb", Action: "PutItem", Resource: table, Status: 200, WriteUnits: 3},
		{Caller: CallerTest, Service: "dynamodb", Action: "Scan", Resource: table, Status: 200, ReadUnits: 1},
		{Caller: CallerTest, Service: "states", Action: "SendTaskSuccess", Resource: "*", Status: 200},
		{Caller: CallerTest, Service: "s3", Action: "PutObject", Resource: "arn:aws:s3:::" + outputs["Bucket"] + "/a/b c", Status: 200},
	} {
		if !slices.Contains(cloud.Calls(), want) {
			t.Errorf("no call %+v among\n%+v", want, slices.Compact(cloud.Calls()))
		}
	}
}

func buildFunction(t *testing.T) (binary string) {
	dir := t.TempDir()
	must(t, testenv.Build(dir, "./testdata/function"))
	return filepath.Join(dir, "function")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
