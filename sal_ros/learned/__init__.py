"""The extra `[learned]`: pretrained networks. Nothing else imports a neural runtime."""
