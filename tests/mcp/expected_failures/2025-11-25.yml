server:
  # Hutch declares no logging capability.
  - logging-set-level
  - tools-call-with-logging

  # Hutch declares no resources capability, and these need a resource or embed one.
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  - tools-call-embedded-resource
  - tools-call-mixed-content
  - prompts-get-embedded-resource

  # A tool gives text and images, and a skill gives text.
  - tools-call-audio
  - prompts-get-with-image

  # A tool cannot ask the client for anything.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
