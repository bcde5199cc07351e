package infra

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"
)

func (s *Stile) addServiceAccounts() {
	s.ServiceAccountRoles, s.settings.ServiceAccounts = map[string]awsiam.IRole{}, map[string]string{}
	for _, account := range s.props.ServiceAccounts {
		s.addStepRole(account.Role)
		s.ServiceAccountRoles[account.Name], s.settings.ServiceAccounts[account.Name] = account.Role, *account.Role.RoleArn()
	}
}

// addStepRole makes a role one that users' code acts as.
func (s *Stile) addStepRole(role awsiam.IRole) {
	if !slices.Contains(s.stepRoles, role) {
		s.stepRoles = append(s.stepRoles, role)
		s.confine(role)
	}
}

// allowAssuming lets a caller of runners take the service accounts' roles, to lend them to steps.
func (s *Stile) allowAssuming(caller awsiam.IRole) {
	var roles []string
	for _, account := range s.props.ServiceAccounts {
		if arn := *account.Role.RoleArn(); !slices.Contains(roles, arn) {
			trust(account.Role, caller)
			roles = append(roles, arn)
		}
	}
	allow(caller, "sts:AssumeRole", roles...)
}

// trust lets a principal take a role. One that was imported must trust it already.
func trust(role awsiam.IRole, principal awsiam.IPrincipal) {
	if own, ok := role.(awsiam.Role); ok {
		own.AssumeRolePolicy().AddStatements(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Actions: jsii.Strings("sts:AssumeRole"), Principals: &[]awsiam.IPrincipal{principal},
		}))
	}
}
