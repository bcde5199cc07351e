apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata: {name: weekly}
spec:
  schedules: ["30 2 * * 0"]
  timezone: America/New_York
  workflowSpec:
    workflowTemplateRef: {name: greet}
