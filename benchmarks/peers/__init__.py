"""Methods that users would pick instead of sal_ros. Each times only its own library's work."""
