"""What several parts share: validation, pipelines, images, layouts and limits."""
