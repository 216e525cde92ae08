# The context is a folder that holds the static binary.
FROM scratch
COPY provider /provider
USER 65532:65532
ENTRYPOINT ["/provider"]
