package machine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/smithy-go"

	"github.com/stile-workflows/stile/engine/model"
)

// Client starts and wakes a machine's executions.
type Client struct {
	api *sfn.Client
	arn string
}

// NewClient returns the client of the machine that has an ARN.
func NewClient(config aws.Config, arn string) *Client {
	return &Client{api: sfn.NewFromConfig(config), arn: arn}
}

// ExecutionName names the one execution of a generation.
func ExecutionName(id model.RunID, generation int) string {
	return fmt.Sprintf("%s-%d", id, generation)
}

// Start starts a generation's execution, unless it has been started.
func (c *Client) Start(ctx context.Context, id model.RunID, generation int) error {
	input, err := json.Marshal(Turn{Version: Version, Run: id, Generation: generation})
	if err != nil {
		return err
	}
	name := ExecutionName(id, generation)
	_, err = c.api.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &c.arn, Name: &name, Input: new(string(input))})
	if err != nil && code(err) != "ExecutionAlreadyExists" {
		return fmt.Errorf("start the execution %s: %w", name, err)
	}
	return nil
}

// Complete ends the park that a token stands for, unless it has ended.
func (c *Client) Complete(ctx context.Context, token string) error {
	input := &sfn.SendTaskSuccessInput{TaskToken: &token, Output: new("{}")}
	_, err := c.api.SendTaskSuccess(ctx, input, func(o *sfn.Options) { o.Retryer = unlessSpent{o.Retryer} })
	if err != nil && !spent(err) {
		return fmt.Errorf("wake the parked execution: %w", err)
	}
	return nil
}

func spent(err error) bool {
	c := code(err)
	return c == "TaskTimedOut" || c == "TaskDoesNotExist" || c == "InvalidToken"
}

// unlessSpent keeps the SDK from taking Step Functions' InvalidToken for a fault of the credentials.
type unlessSpent struct{ aws.Retryer }

func (u unlessSpent) IsErrorRetryable(err error) bool {
	return !spent(err) && u.Retryer.IsErrorRetryable(err)
}

func code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}
