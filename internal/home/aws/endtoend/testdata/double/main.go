// A user's function, for lambda steps.
package main

import (
	"context"

	"github.com/aws/aws-lambda-go/lambda"
)

type number struct {
	N int `json:"n"`
}

func main() {
	lambda.StartHandlerFunc(func(_ context.Context, in number) (number, error) { return number{2 * in.N}, nil })
}
