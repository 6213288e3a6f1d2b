FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/argus uv sync --frozen --no-dev --no-editable --compile-bytecode

FROM python:3.13-slim
RUN useradd --system --uid 10001 argus && install -d -o argus -m 700 /data
COPY --from=build /opt/argus /opt/argus
ENV PATH=/opt/argus/bin:$PATH ARGUS_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
CMD ["argusweb", "serve", "--host", "0.0.0.0"]
