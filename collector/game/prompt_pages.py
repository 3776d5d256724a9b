"""Views for a prompt's image and its public variant maps."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from collector.corpus.variants import render_variant_map
from collector.game.pages import Page, wrap_campaign_view
from collector.game.variants import get_public_counts
from prompts.models import Prompt, PromptImage


@require_safe
def serve_image(request: HttpRequest, slug: str, image_id: int) -> HttpResponse:
    image = get_object_or_404(PromptImage, campaign__slug=slug, pk=image_id)
    headers = {"Cache-Control": "max-age=86400"}
    return HttpResponse(bytes(image.content), "image/webp", headers=headers)


@wrap_campaign_view
def show_variant_maps(page: Page, prompt_id: int) -> HttpResponse:
    prompts = Prompt.objects.filter(tier__campaign=page.campaign).exclude(pattern="")
    prompt = get_object_or_404(prompts, pk=prompt_id)
    maps = [
        (variable, render_variant_map(page.campaign.country, variable, variable.title))
        for variable in get_public_counts(prompt)
    ]
    link = page.build_url("variants", prompt_id)
    title = page.texts["variant_title"]
    return page.render("variants", title=title, prompt=prompt, maps=maps, link=link)
