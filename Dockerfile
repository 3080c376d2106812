# Any image with Python 3.11 or newer as `python3`, and its venv module.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY requirements.lock ./
RUN python3 -m venv /opt/sizewright \
    && /opt/sizewright/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock
COPY pyproject.toml README.md ./
COPY operator operator
RUN /opt/sizewright/bin/pip install --no-cache-dir --no-deps . \
    && /opt/sizewright/bin/pip uninstall --yes pip setuptools

FROM ${BASE_IMAGE}
COPY --from=build /opt/sizewright /opt/sizewright
# The kubelet passes on only the number of the image's user. The runtime looks its group up here, or else takes 0.
RUN echo 'sizewright:x:65532:65532::/tmp:/sbin/nologin' >> /etc/passwd && echo 'sizewright:x:65532:' >> /etc/group
# With an arena for each thread, what one run frees is of no use to the next.
ENV MALLOC_ARENA_MAX=1
# A user that the cluster assigns may have no passwd entry, and libraries ask for its name or its home.
ENV PATH=/opt/sizewright/bin:$PATH PYTHONUNBUFFERED=1 USER=sizewright HOME=/tmp
# Numeric, so that the kubelet can verify runAsNonRoot. Any other user works too, as OpenShift needs.
USER 65532:65532
ENTRYPOINT ["sizewright"]
CMD ["run"]
