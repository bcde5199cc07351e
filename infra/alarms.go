package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/stile-workflows/stile/internal/home/aws/sweep"
)

const (
	functionErrors = "FunctionErrors"
	// faultPattern matches what a function logs as an error, and Lambda's report of a crash or a timeout.
	faultPattern = `{ $.level = "ERROR" || ($.type = "platform.report" && ($.record.status = "error" || $.record.status = "failure" || $.record.status = "timeout")) }`
)

// addAlarms adds five, of one metric each, since CloudWatch charges for every metric that an alarm reads.
func (s *Stile) addAlarms() {
	scope, namespace := constructs.NewConstruct(s.Construct, new("Alarms")), s.settings.Namespace()
	add := func(id, description string, props *awscloudwatch.CfnAlarmProps) {
		props.AlarmDescription, props.TreatMissingData = &description, new("notBreaching")
		props.ComparisonOperator, props.Threshold = new("GreaterThanThreshold"), new(0.0)
		props.Period, props.EvaluationPeriods = new(sweep.Interval.Seconds()), new(1.0)
		if topic := s.props.AlarmTopicARN; topic != "" {
			props.AlarmActions = &[]any{topic}
		}
		s.Alarms = append(s.Alarms, awscloudwatch.NewCfnAlarm(scope, &id, props))
	}
	count := func(metric string) *awscloudwatch.CfnAlarmProps {
		return &awscloudwatch.CfnAlarmProps{Namespace: &namespace, MetricName: &metric, Statistic: new("Sum")}
	}
	add("DeadMessages", "A message started nothing. The log of the batch function has the cause, under its messageId.", waiting(s.DeadMessages))
	add("DeadFirings", "A schedule's time was not acted on. See the log of the schedule function.", waiting(s.DeadFirings))
	add(sweep.BrokenMetric, "An execution failed, timed out or was stopped before its run was over. See the log of the reconcile function.", count(sweep.BrokenMetric))
	add(sweep.RestartsMetric, "An open run had no live execution, and was restarted. The log of the sweep function names it.", count(sweep.RestartsMetric))
	add(functionErrors, "One of stile's functions logged an error, crashed or timed out.", count(functionErrors))
	for _, f := range s.own {
		awslogs.NewCfnMetricFilter(scope, new("Errors-"+f.name), &awslogs.CfnMetricFilterProps{
			LogGroupName: f.LogGroup().LogGroupName(), FilterPattern: new(faultPattern),
			MetricTransformations: []any{&awslogs.CfnMetricFilter_MetricTransformationProperty{
				MetricNamespace: &namespace, MetricName: new(functionErrors), MetricValue: new("1"),
			}},
		})
	}
}

func waiting(queue awssqs.IQueue) *awscloudwatch.CfnAlarmProps {
	return &awscloudwatch.CfnAlarmProps{
		Namespace: new("AWS/SQS"), MetricName: new("ApproximateNumberOfMessagesVisible"), Statistic: new("Maximum"),
		Dimensions: []any{&awscloudwatch.CfnAlarm_DimensionProperty{Name: new("QueueName"), Value: queue.QueueName()}},
	}
}
