// Command function is a Lambda function that does what its event says.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

type event struct{ Do, With string }

func main() { lambda.Start(handle) }

func handle(ctx context.Context, e event) (string, error) {
	fmt.Println("asked to", e.Do)
	switch e.Do {
	case "getenv":
		return os.Getenv(e.With), nil
	case "context":
		call, _ := lambdacontext.FromContext(ctx)
		return call.ClientContext.Custom[e.With], nil
	case "panic":
		panic(e.With)
	case "exit":
		os.Exit(3)
	case "hold":
		return hold(e.With)
	case "park":
		return "", park(ctx, e.With)
	}
	return "", errors.New(e.With)
}

// hold connects to the test, and returns what that sends before it hangs up.
func hold(address string) (string, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	text, err := io.ReadAll(conn)
	return string(text), err
}

func park(ctx context.Context, token string) error {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return err
	}
	text := func(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }
	_, err = dynamodb.NewFromConfig(settings).PutItem(ctx, &dynamodb.PutItemInput{
		TableName: aws.String(os.Getenv("TABLE")),
		Item:      map[string]types.AttributeValue{"pk": text("parked"), "sk": text(token), "padding": text(fmt.Sprintf("%2100s", ""))},
	})
	return err
}
