# The service. Its secrets are yours to create: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  - name: opblame
    newName: opblame # Put the name that you pushed the image to.
    newTag: latest
