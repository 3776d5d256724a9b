from django.apps import AppConfig

from collector.database import initial_data_requested


class PromptsConfig(AppConfig):
    name = "prompts"

    def ready(self) -> None:
        from prompts.creation import install_initial_packs

        initial_data_requested.connect(install_initial_packs)
