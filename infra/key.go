package infra

import "github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

// guardKey lets stile's own functions read the key that seals its data, and make
// it once. No step can, whatever else its role has been given.
func (s *Stile) guardKey() {
	key := s.arn("ssm", "parameter"+s.settings.KeyParameter())
	for _, f := range s.own {
		allow(f.Role(), "ssm:GetParameter", key)
		addStatement(f.Role(), awsiam.Effect_ALLOW, "ssm:PutParameter", []string{key},
			when("StringNotEquals", "ssm:Overwrite", "true"))
	}
	for _, role := range s.stepRoles {
		deny(role, "ssm:*", key)
		// That does not stop a reading of all the parameters under a path.
		addStatement(role, awsiam.Effect_DENY, "kms:Decrypt", []string{"*"},
			when("StringEquals", "kms:EncryptionContext:PARAMETER_ARN", key))
	}
}
