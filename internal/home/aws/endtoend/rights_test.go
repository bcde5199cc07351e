//go:build aws

package endtoend

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stile-workflows/stile/internal/testkit/emulator"
)

type statement struct {
	Effect                      string
	Action, NotAction, Resource any
}

// policies has the statements of each function's role, by the function's Name, and those of the accountRole.
type policies map[string][]statement

func readPolicies(t *testing.T, r *rig) policies {
	resources := readResources(t, r.Template)
	byRole := map[any][]statement{}
	for _, policy := range resources {
		for _, role := range policy.Properties.Roles {
			if own, ok := role.(map[string]any); ok {
				role = own["Ref"]
			}
			byRole[role] = append(byRole[role], policy.Properties.PolicyDocument.Statement...)
		}
	}
	all := policies{accountRole: byRole[accountRole]}
	for _, name := range r.Functions {
		for id, function := range resources {
			if function.Type == "AWS::Lambda::Function" && strings.HasPrefix(id, "Stile"+name+"Function") {
				all[name] = byRole[function.Properties.Role.GetAtt[0]]
			}
		}
		if len(all[name]) == 0 {
			t.Fatalf("the template has no policy for %s", name)
		}
	}
	return all
}

// allows judges as IAM does, but by actions and resources alone: it reads no Condition.
func (r *rig) allows(policy []statement, action, arn string) (allowed bool) {
	for _, s := range policy {
		covers := s.Action != nil && r.fits(s.Action, action) || s.NotAction != nil && !r.fits(s.NotAction, action)
		if !covers || !r.fits(s.Resource, arn) {
			continue
		}
		if s.Effect == "Deny" {
			return false
		}
		allowed = true
	}
	return allowed
}

// checkRights judges calls by the template's policies, since no emulator does.
func checkRights(t *testing.T, r *rig) {
	all := readPolicies(t, r)
	t.Run("every call was allowed", func(t *testing.T) { checkCalls(t, r, all) })
	t.Run("some must not be", func(t *testing.T) { checkForbidden(t, r, all) })
}

func checkCalls(t *testing.T, r *rig, all policies) {
	type use struct{ caller, action, resource string }
	seen, callers := map[use]bool{}, map[string]bool{}
	for _, call := range r.emulator.Calls() {
		u := use{call.Caller, call.Service + ":" + call.Action, r.resourceOf(call)}
		if u.action == "sts:GetCallerIdentity" { // It takes no right.
			continue
		}
		if strings.HasPrefix(u.caller, sessionKey) {
			u.caller = accountRole
		}
		if seen[u] || u.caller == emulator.CallerTest || u.caller == emulator.CallerStateMachine {
			continue
		}
		seen[u], callers[u.caller] = true, true
		if !r.allows(all[u.caller], u.action, u.resource) {
			t.Errorf("%q called %s on %s, which its role does not allow", u.caller, u.action, u.resource)
		}
	}
	// A runner uses only what was signed for it, and the cases of Fargate may have been skipped.
	for _, name := range []string{"Api", "Batch", "Park", "Reconcile", "Schedule", "Sweep", "Worker"} {
		if !callers[name] {
			t.Errorf("no call of %s was recorded", name)
		}
	}
}

func checkForbidden(t *testing.T, r *rig, all policies) {
	own, blob := "arn:aws:lambda:us-east-1:123456789012:function:"+r.settings.Own, "arn:aws:s3:::"+r.settings.Bucket+"/runs/x"
	key := "arn:aws:ssm:us-east-1:123456789012:parameter" + r.settings.KeyParameter()
	for _, forbidden := range []struct{ function, action, resource string }{
		{"Runnerdefault", "s3:GetObject", blob},
		{"Runnerdefault", "dynamodb:Query", r.tableARN()},
		{"Runnerdefault", "lambda:InvokeFunction", own + "stopped"},
		{"Runnerdefault", "lambda:InvokeFunction", own + "runner-python"},
		{"Runnerdefault", "lambda:UpdateFunctionCode", own + "desk"},
		{"Runnerdefault", "elasticfilesystem:DescribeAccessPoints", r.fileSystemARN()},
		{"Runnerdefault", "elasticfilesystem:CreateAccessPoint", r.fileSystemARN()},
		{"Runnerdefault", "sts:AssumeRole", accountRoleARN},
		{"Runnerdefault", "ssm:GetParameter", key},
		{accountRole, "ssm:GetParameter", key},
		{accountRole, "s3:GetObject", blob},
		{accountRole, "lambda:InvokeFunction", own + "stopped"},
		{"Sweep", "secretsmanager:DeleteSecret", "arn:aws:secretsmanager:us-east-1:123456789012:secret:stile/db-AbCdEf"},
		{"Worker", "secretsmanager:PutSecretValue", "arn:aws:secretsmanager:us-east-1:123456789012:secret:stile/db-AbCdEf"},
		{"Worker", "ecs:RunTask", ecsARN("task-definition/theirs:1")},
		{"Reconcile", "lambda:InvokeFunction", own + "park"},
		{"Reconcile", "lambda:InvokeFunction", own + "api"},
		{"Reconcile", "lambda:InvokeFunction", own + "sweep:$LATEST"},
		{"Worker", "lambda:InvokeFunction", own + "batch"},
		{"Worker", "lambda:InvokeFunction", own + "schedule"},
		{"Api", "lambda:InvokeFunction", own + "runner-default"},
		{"Api", "secretsmanager:GetSecretValue", "arn:aws:secretsmanager:us-east-1:123456789012:secret:stile/db-AbCdEf"},
		{"Api", "scheduler:CreateSchedule", "arn:aws:scheduler:us-east-1:123456789012:schedule/default/theirs"},
		{"Batch", "s3:DeleteObject", blob},
		{"Worker", "lambda:InvokeFunction", own + "reconcile:$LATEST"},
		{"Worker", "secretsmanager:GetSecretValue", "arn:aws:secretsmanager:us-east-1:123456789012:secret:stile/db-2-AbCdEf"},
	} {
		if policy := all[forbidden.function]; policy == nil || r.allows(policy, forbidden.action, forbidden.resource) {
			t.Errorf("nothing keeps %s from %s on %s", forbidden.function, forbidden.action, forbidden.resource)
		}
	}
	if !r.allows(all["Runnerdefault"], "s3:GetObject", "arn:aws:s3:::reports/x") {
		t.Error("a runner cannot read an allowed bucket")
	}
}

func (r *rig) tableARN() string {
	return "arn:aws:dynamodb:us-east-1:123456789012:table/" + r.settings.Table
}

func (r *rig) fileSystemARN() string {
	return "arn:aws:elasticfilesystem:us-east-1:123456789012:file-system/" + r.settings.Fargate.FileSystem
}

// resourceOf supplies the resources that IAM judges though the request does not name them.
func (r *rig) resourceOf(call emulator.Call) string {
	switch call.Service + ":" + call.Action {
	case "states:SendTaskSuccess":
		return r.settings.Machine
	case "events:PutEvents":
		return r.settings.EventBus
	case "elasticfilesystem:DescribeAccessPoints", "elasticfilesystem:CreateAccessPoint":
		return r.fileSystemARN()
	case "secretsmanager:GetSecretValue":
		return call.Resource + "-AbCdEf"
	default:
		return call.Resource
	}
}

// fits matches text with a policy's pattern, or list of patterns.
func (r *rig) fits(patterns any, text string) bool {
	if list, ok := patterns.([]any); ok {
		return slices.ContainsFunc(list, func(pattern any) bool { return r.fits(pattern, text) })
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(r.resolve(patterns)))
	return regexp.MustCompile("^" + expression + "$").MatchString(text)
}

// resolve evaluates as much of CloudFormation's functions as the policies use.
func (r *rig) resolve(value any) string {
	function, ok := value.(map[string]any)
	if !ok {
		return value.(string)
	}
	if join, ok := function["Fn::Join"].([]any); ok {
		var text strings.Builder
		for _, part := range join[1].([]any) {
			text.WriteString(r.resolve(part))
		}
		return text.String()
	}
	if text, ok := function["Fn::Sub"].(string); ok {
		return strings.NewReplacer("${AWS::AccountId}", emulator.Account, "${AWS::Region}", emulator.Region).Replace(text)
	}
	if attribute, ok := function["Fn::GetAtt"].([]any); ok {
		switch id := attribute[0].(string); {
		case strings.HasPrefix(id, "StileTable"):
			return r.tableARN()
		case strings.HasPrefix(id, "StileBucket"):
			return "arn:aws:s3:::" + r.settings.Bucket
		default:
			return id
		}
	}
	if id, _ := function["Ref"].(string); strings.HasPrefix(id, "StileFargateVolumesFileSystem") {
		return r.settings.Fargate.FileSystem
	}
	return map[any]string{"AWS::Partition": "aws", "AWS::Region": emulator.Region, "AWS::AccountId": emulator.Account}[function["Ref"]]
}
