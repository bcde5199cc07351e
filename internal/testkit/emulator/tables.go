package emulator

import (
	"encoding/json"
	"errors"
	"testing"
	"time"
)

// tableShape has the fields that describing and creating a table share.
type tableShape struct {
	TableName                       string
	KeySchema, AttributeDefinitions json.RawMessage

	BillingMode string
}

// CreateTable creates a table with the string keys pk and sk, for a test that deploys no stack.
func (c *Cloud) CreateTable(t testing.TB, name string) {
	t.Helper()
	err := c.createTable(tableShape{
		TableName:            name,
		KeySchema:            json.RawMessage(`[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}]`),
		AttributeDefinitions: json.RawMessage(`[{"AttributeName": "pk", "AttributeType": "S"}, {"AttributeName": "sk", "AttributeType": "S"}]`),
	})
	if err != nil {
		t.Fatalf("create the table %s: %v", name, err)
	}
}

// mirrorTable creates in dynalite a table that CloudFormation created in moto. It copies no index.
func (c *Cloud) mirrorTable(name string) error {
	var described struct{ Table tableShape }
	if err := c.dynamoDB(c.moto, "DescribeTable", map[string]string{"TableName": name}, &described); err != nil {
		return err
	}
	return c.createTable(described.Table)
}

func (c *Cloud) createTable(shape tableShape) error {
	shape.BillingMode = "PAY_PER_REQUEST"
	err := c.dynamoDB(c.dynalite, "CreateTable", shape, &struct{}{})
	if err != nil {
		return err
	}
	timeout := poll(time.Millisecond, func() bool {
		var described struct{ Table struct{ TableStatus string } }
		err = c.dynamoDB(c.dynalite, "DescribeTable", map[string]string{"TableName": shape.TableName}, &described)
		return err != nil || described.Table.TableStatus == "ACTIVE"
	})
	return errors.Join(err, timeout)
}
