# One image for servers and workers. From the repository's root:
#   docker build -f deploy/Dockerfile -t cauce .
# Add what your workflows import in an image of your own, FROM this one.

ARG NODE_IMAGE=node:22-bookworm-slim
ARG PYTHON_IMAGE=python:3.12-slim-bookworm

FROM ${NODE_IMAGE} AS wheel
RUN apt-get update && apt-get install --yes --no-install-recommends python3-pip
WORKDIR /source
COPY . .
RUN python3 -m pip wheel --no-deps --wheel-dir /wheel . && cp constraints.txt /wheel

FROM ${PYTHON_IMAGE}
ARG EXTRAS=postgres,mysql,celery
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir --constraint /wheel/constraints.txt "$(echo /wheel/*.whl)[${EXTRAS}]"
RUN useradd --uid 1000 --user-group --create-home cauce \
    && install --directory --owner cauce --group cauce --mode 700 /var/lib/cauce \
    && mkdir /workflows
USER cauce
ENV CAUCE_HOME=/var/lib/cauce
VOLUME /var/lib/cauce
EXPOSE 3000
ENTRYPOINT ["cauce"]
CMD ["serve", "/workflows", "--host", "0.0.0.0"]
