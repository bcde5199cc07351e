package compatibility_test

import (
	"github.com/stile-workflows/stile/engine/model"
	"github.com/stile-workflows/stile/internal/service/batch"
	"github.com/stile-workflows/stile/internal/service/runs"
	"github.com/stile-workflows/stile/internal/service/schedule"
)

const job = `
apiVersion: stile/v1
kind: WorkflowTemplate
metadata: {name: job}
spec:
  entrypoint: main
  arguments: {parameters: [{name: code, value: "0"}]}
  templates:
  - name: main
    memoize: {key: "code-{{workflow.parameters.code}}", cache: {configMap: {name: jobs}}}
    container: {command: [do], args: ["exit {{workflow.parameters.code}}"]}
`

const nightly = `
apiVersion: stile/v1
kind: CronWorkflow
metadata: {name: nightly}
spec:
  schedules: ["30 2 * * *"]
  timezone: America/New_York
  workflowSpec: {workflowTemplateRef: {name: job}}
`

var keyed = runs.Submission{Template: "job", Name: "keyed", Key: "once"}

func (h *home) fillTriggers() {
	ctx := h.Context()
	_, err := h.service.Templates().Create(ctx, []model.File{{Name: "job.yaml", Data: []byte(job)}}, false)
	check(h.T, err)
	_, err = h.service.Schedules().Create(ctx, schedule.Definition{File: model.File{Name: "nightly.yaml", Data: []byte(nightly)}})
	check(h.T, err)
	_, err = h.service.Submit(ctx, keyed)
	check(h.T, err)
	_, err = h.service.Batches().Submit(ctx, batch.Request{
		Submission: runs.Submission{Template: "job", Name: "rows"}, Sheet: model.File{Name: "rows.csv", Data: []byte("code\n0\n7\n")},
	})
	check(h.T, err)
}

func (h *home) carryOnTriggers() {
	ctx := h.Context()
	if receipt, err := h.service.Submit(ctx, keyed); err != nil || receipt.Metadata.Name != "keyed" {
		h.Errorf("a repeat of the keyed submission gave %+v, %v", receipt.Run, err)
	}
	_, err := h.service.Submit(ctx, runs.Submission{Template: "job", Name: "memoized"})
	check(h.T, err)
	h.expectRun("memoized", model.Succeeded, 1)
	h.expectPerformed()

	_, err = h.service.Batches().Retry(ctx, "rows")
	check(h.T, err)
	h.expectPerformed("exit 7")
	if rows, err := h.service.Batches().Get(ctx, "rows", ""); err != nil || rows.Succeeded != 1 || len(rows.Failures) != 1 || rows.Failures[0].Row != 2 {
		h.Errorf("the batch is %+v, %v", rows, err)
	}

	stored, err := h.service.Schedules().Get(ctx, "nightly")
	if err != nil || stored.Timezone != "America/New_York" || len(stored.Next) == 0 {
		h.Errorf("the schedule is %+v, %v", stored, err)
	}
}
