# From the repository's root: docker build -f deploy/Dockerfile -t turnguard .
# The full image has a compiler, which pycld2 needs on ARM.
FROM python:3.11 AS build
COPY . /source
RUN python -m venv /opt/turnguard \
    && /opt/turnguard/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres,redis]" \
    && /opt/turnguard/bin/pip uninstall --yes pip setuptools

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home turnguard \
    && install -d -o turnguard -g turnguard -m 700 /var/lib/turnguard
COPY --from=build /opt/turnguard /opt/turnguard
ENV PATH=/opt/turnguard/bin:$PATH \
    XDG_STATE_HOME=/var/lib \
    PROMETHEUS_DISABLE_CREATED_SERIES=true \
    TURNGUARD_HOST=0.0.0.0 \
    TURNGUARD_PORT=8080
USER 10001:10001
EXPOSE 8080
HEALTHCHECK --interval=15s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['TURNGUARD_PORT'])); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["turnguard"]
CMD ["serve"]
