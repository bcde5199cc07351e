apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: held}
spec:
  entrypoint: main
  templates:
    - name: main
      container:
        image: "{{workflow.parameters.registry}}/shell"
        command: [wget, -qO-, --header, "Idempotency-Key: $(STILE_IDEMPOTENCY_KEY)", "{{workflow.parameters.url}}/hold/{{workflow.name}}"]
