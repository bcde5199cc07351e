package dynamo

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	minidyn "github.com/truora/minidyn/server"

	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/testkit/storetest"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

func TestContractOnMinidyn(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		if strings.HasSuffix(t.Name(), "list_after_an_absent_name") {
			t.Skip("minidyn cannot start a query at an absent key; dynalite runs this under make test-aws")
		}
		return connect(t, startMinidyn(t))
	})
}

func TestFaultsOnMinidyn(t *testing.T) { testFaults(t, startMinidyn) }

// startMinidyn returns the endpoint of a server with an empty table.
func startMinidyn(t *testing.T) string {
	server := httptest.NewServer(minidyn.NewServer())
	t.Cleanup(server.Close)
	s := connect(t, server.URL)
	_, err := s.client.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName:   &s.table,
		BillingMode: types.BillingModePayPerRequest,
		KeySchema: []types.KeySchemaElement{
			{AttributeName: aws.String("pk"), KeyType: types.KeyTypeHash},
			{AttributeName: aws.String("sk"), KeyType: types.KeyTypeRange},
		},
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: aws.String("pk"), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: aws.String("sk"), AttributeType: types.ScalarAttributeTypeS},
		},
	})
	must(t, err)
	return server.URL
}

// connect returns the store in the table that is named after the test.
func connect(t *testing.T, endpoint string) *Store {
	testenv.UseAWS(t, endpoint)
	return New(dynamodb.New(dynamodb.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		Retryer: retry.NewStandard(func(o *retry.StandardOptions) { o.MaxBackoff = time.Millisecond }),
	}), tableOf(t))
}

func tableOf(t *testing.T) string { return strings.ReplaceAll(t.Name(), "/", ".") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
