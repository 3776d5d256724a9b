FROM python:3.14-slim-trixie

ENV MISHEARD_DATA_DIR=/data \
    MISHEARD_MODELS_DIR=/models/converted \
    HF_HOME=/models/hub \
    PYTHONUNBUFFERED=1

COPY pyproject.toml README.md LICENSE deploy/constraints.txt /source/
COPY collector /source/collector
COPY frontend /source/frontend
COPY prompts /source/prompts
COPY review /source/review
# espeak-ng gives the pronunciations of languages other than English, and speaks the demo studies.
# The fonts and FriBiDi let preview images draw any script.
RUN apt-get update && apt-get install -y --no-install-recommends \
    espeak-ng fontconfig fonts-noto-cjk fonts-noto-core libfribidi0 \
    && rm -rf /var/lib/apt/lists
RUN pip install --no-cache-dir --only-binary :all: --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 misheard \
    && install -d -o misheard -g misheard -m 700 /data /models

USER misheard
VOLUME ["/data", "/models"]
EXPOSE 8000
ENTRYPOINT ["misheard"]
CMD ["serve", "--host", "0.0.0.0"]
