(import 'lib/render.libsonnet')(import 'mixin.libsonnet')
