apiVersion: stile/v1
kind: Package
metadata: {name: sign}
spec:
  version: 1.0.0
  parameters: [{name: url}, {name: word, default: open}]
  items: [{name: sign, apply: hang, delete: remove}]
  templates:
    - name: hang
      http: {url: "{{workflow.parameters.url}}/echo/sign-{{workflow.parameters.word}}"}
    - name: remove
      http: {url: "{{workflow.parameters.url}}/echo/sign-removed"}
