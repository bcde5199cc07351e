package stack

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// functionName matches the documented forms: a name, a partial ARN or an ARN, with or without a qualifier.
var functionName = regexp.MustCompile(`^(?:(?:arn:([a-z-]+):lambda:([a-z0-9-]+):)?(\d{12}):function:)?([\w-]+)(:[\w$.-]+)?$`)

// function is all that keeps a step from the worker and the runners, which its caller's role may invoke.
func (c *checker) function(given string) {
	// Lambda may read as the name what looks like a qualifier, as in function:NAME, so every part counts.
	own := c.Own != "" && strings.Contains(strings.ToLower(":"+given), strings.ToLower(":"+c.Own))
	switch {
	case own && c.known(given):
		c.refuse("a function of stile's", "the function %q is one of stile's own, which no workflow may invoke", given)
	case !functionName.MatchString(given) && c.known(given):
		c.refuse("a malformed function name", "%q is not the name or the ARN of a function", given)
	default:
		c.require(Need{Property: Functions, Value: given},
			"this stack does not let workflows invoke the function %q; add it to the stack's Functions", given)
	}
}

func (s *Settings) allowsFunction(given string) bool {
	parts := functionName.FindStringSubmatch(given)
	if parts == nil {
		return false
	}
	home, _ := arn.Parse(s.Machine)
	named := arn.ARN{
		Partition: cmp.Or(parts[1], home.Partition), Service: "lambda", Region: cmp.Or(parts[2], home.Region),
		AccountID: cmp.Or(parts[3], home.AccountID), Resource: "function:" + parts[4],
	}.String()
	return matchesAny(s.Functions, named) || matchesAny(s.Functions, named+parts[5])
}

// functionPattern returns what allows a function. The property takes no partial ARN.
func functionPattern(given string) string {
	if parts := functionName.FindStringSubmatch(given); parts != nil && parts[1] == "" && parts[3] != "" {
		return "arn:*:lambda:*:" + given
	}
	return given
}
