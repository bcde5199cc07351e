package compatibility_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	minidyn "github.com/truora/minidyn/server"

	"github.com/stile-workflows/stile/internal/storage/store"
	"github.com/stile-workflows/stile/internal/storage/store/dynamo"
	"github.com/stile-workflows/stile/internal/testkit/testenv"
)

// openTable serves the items of table.json, which is the answer to a Scan.
func openTable(t *testing.T, dir string) (store.Store, func()) {
	server := httptest.NewServer(minidyn.NewServer())
	t.Cleanup(server.Close)
	testenv.UseAWS(t, server.URL)
	type items struct{ Items []json.RawMessage }
	call := func(action, fields string) (answer items) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, bytes.NewBufferString(`{"TableName": "stile"`+fields+"}"))
		check(t, err)
		request.Header.Set("X-Amz-Target", "DynamoDB_20120810."+action)
		response, err := server.Client().Do(request)
		check(t, err)
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s, %v", action, response.Status, err)
		}
		return answer
	}
	call("CreateTable", `, "BillingMode": "PAY_PER_REQUEST",
		"KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
		"AttributeDefinitions": [{"AttributeName": "pk", "AttributeType": "S"}, {"AttributeName": "sk", "AttributeType": "S"}]`)

	path := filepath.Join(dir, "table.json")
	var stored items
	if data, err := os.ReadFile(path); err == nil {
		check(t, json.Unmarshal(data, &stored))
	}
	for _, item := range stored.Items {
		call("PutItem", `, "Item": `+string(item))
	}
	settings, err := config.LoadDefaultConfig(t.Context())
	check(t, err)
	return dynamo.New(dynamodb.NewFromConfig(settings), "stile"), func() {
		data, err := json.MarshalIndent(call("Scan", ""), "", " ")
		check(t, err)
		check(t, os.WriteFile(path, append(data, '\n'), 0o644))
	}
}
