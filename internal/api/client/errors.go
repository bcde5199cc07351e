package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stile-workflows/stile/internal/api"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/storage/codec"
)

// statusError is a response that is not the fault of the request's content.
type statusError struct {
	code    int
	message string
}

func (e *statusError) Error() string { return e.message }

// Is knows damage by its words, since its status is that of any fault of the server's.
func (e *statusError) Is(target error) bool {
	if target == runs.ErrForbidden {
		return e.code == http.StatusForbidden
	}
	return target == codec.ErrDamaged && strings.Contains(e.message, target.Error())
}

var kinds = map[int]error{
	http.StatusBadRequest:            runs.ErrRefused,
	http.StatusRequestEntityTooLarge: runs.ErrRefused,
	http.StatusUnprocessableEntity:   runs.ErrRefused,
	http.StatusNotFound:              runs.ErrNotFound,
	http.StatusConflict:              runs.ErrConflict,
}

func (c *Client) errorOf(response *http.Response) error {
	var problem struct {
		api.Error
		// Message is where API Gateway puts its own.
		Message string `json:"message"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(&problem) // then the status says it all
	if kind := kinds[response.StatusCode]; kind != nil && problem.Detail != "" {
		return &runs.Error{Kind: kind, Message: problem.Detail, Problems: problem.Problems}
	}
	message := fmt.Sprintf("%s answered %s", c.endpoint, response.Status)
	if cause := cmp.Or(problem.Detail, problem.Message); cause != "" {
		message += ": " + cause
	}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden && problem.Detail == "" {
		message += "\nCheck STILE_TOKEN, or your AWS credentials. For IAM on a custom domain, set STILE_REGION."
	}
	return &statusError{response.StatusCode, message}
}
