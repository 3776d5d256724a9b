from dataclasses import fields
from datetime import timedelta

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from collector.errors import InputError
from collector.game.texts import ENGLISH_TEXTS
from prompts.images import MAX_IMAGE_BYTES, delete_unused_images, store_image
from prompts.models import Campaign, Prompt
from prompts.packs import find_pack
from prompts.prompt_import import import_prompts, plan_import, read_prompts
from review.campaigns.forms.prompts import ChangeForm, FilterForm, ImportForm, PromptForm
from review.campaigns.models import PendingImport
from review.campaigns.prompt_statistics import (
    PromptStatistics,
    compute_prompt_statistics,
    list_misreadings,
)
from review.campaigns.variant_maps import build_variant_maps
from review.campaigns.views.pages import (
    build_csv_response,
    get_post_data,
    render_page,
    require_campaign,
)

PAGE_SIZE = 100
PREVIEW_TTL = timedelta(days=1)


@require_campaign
def list_prompts(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    prompts, filters = (
        compute_prompt_statistics(campaign),
        FilterForm(request.GET, campaign=campaign),
    )
    return render_page(
        request,
        "prompts",
        campaign,
        has_any=bool(prompts),
        attention_count=sum(prompt.needs_attention for prompt in prompts),
        filters=filters,
        change=ChangeForm(campaign=campaign),
        page=Paginator(filters.filter_prompts(prompts), PAGE_SIZE).get_page(
            request.GET.get("page")
        ),
    )


@require_campaign
@require_POST
def change_prompts(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    form = ChangeForm(request.POST, campaign=campaign)
    if form.is_valid():
        messages.success(request, form.save())
    else:
        messages.error(request, "Tick the prompts to change first.")
    return redirect(reverse("campaigns:prompts", args=[campaign.slug], query=request.GET))


@require_campaign
def download_prompts(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    columns = [field.name for field in fields(PromptStatistics)[6:]]
    rows = (
        [
            *(prompt.spec.source_text, prompt.level),
            *(getattr(prompt, column) for column in columns),
            *(prompt.spec.name, prompt.spec.source_variants, prompt.image_name, prompt.image_alt),
        ]
        for prompt in compute_prompt_statistics(campaign)
    )
    header = ["text", "tier", *columns, "kind", "variants", "image", "alt"]
    return build_csv_response(f"{campaign.slug}-prompts", header, rows)


@require_campaign
def edit_prompt(request: HttpRequest, campaign: Campaign, pk: int) -> HttpResponse:
    prompt = get_object_or_404(Prompt, pk=pk, tier__campaign=campaign)
    form = PromptForm(get_post_data(request), prompt=prompt)
    if form.is_valid():
        form.save()
        messages.success(request, "The prompt is saved.")
    elif get_post_data(request, "dismiss"):
        prompt.reports.all().delete()
        messages.success(request, "The reports are dismissed.")
    else:
        reports = prompt.reports.values_list("source", "reason").annotate(n=Count("pk"))
        return render_page(
            request,
            "prompt",
            campaign,
            form=form,
            prompt=compute_prompt_statistics(campaign, only=prompt)[0],
            image_id=prompt.image_id,
            variant_maps=build_variant_maps(prompt),
            misreadings=list_misreadings(prompt),
            reports=[
                (source, ENGLISH_TEXTS.get(f"report_{reason}", reason), count)
                for source, reason, count in reports.order_by("-n", "reason")[:50]
            ],
        )
    return redirect("campaigns:prompt", campaign.slug, pk)


@require_campaign
def upload_prompts(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    form = ImportForm(get_post_data(request), request.FILES or None, campaign=campaign)
    pack = None if campaign.collects_stimuli else find_pack(campaign.language)
    if pack and get_post_data(request, "pack"):
        table_path = pack.dialect_prompts_path
        return _start_preview(campaign, table_path.name, table_path.read_bytes())
    if form.is_valid():
        (name, content), level = form.cleaned_data["file"], form.cleaned_data["level"]
        try:
            for image in form.cleaned_data["images"]:
                store_image(campaign, image.name, image.read(MAX_IMAGE_BYTES + 1))
            plan_import(campaign, read_prompts(content, name=name), level=level)
        except InputError as error:
            form.add_error(None, error.detail)
        else:
            return _start_preview(campaign, name, content, level)
    return render_page(request, "import", campaign, form=form, has_pack=bool(pack))


def _start_preview(
    campaign: Campaign, name: str, content: bytes, level: int | None = None
) -> HttpResponse:
    PendingImport.objects.filter(created_at__lt=timezone.now() - PREVIEW_TTL).delete()
    delete_unused_images()
    pending = PendingImport.objects.create(
        campaign=campaign, name=name, content=content, level=level
    )
    return redirect("campaigns:preview", campaign.slug, pending.pk)


@require_campaign
def preview_import(request: HttpRequest, campaign: Campaign, pk: int) -> HttpResponse:
    pending = PendingImport.objects.filter(campaign=campaign, pk=pk).first()
    if pending is None:
        messages.info(request, "That import is finished or has expired.")
        return redirect("campaigns:prompts", campaign.slug)
    table = read_prompts(bytes(pending.content), name=pending.name)
    try:
        if request.method != "POST":
            plan = plan_import(campaign, table, level=pending.level)
            with_digits = sum(line.has_digits for line in plan.new)
            return render_page(
                request,
                "preview",
                campaign,
                name=table.name,
                notice=table.encoding_notice,
                plan=plan,
                digits=with_digits,
            )
        if get_post_data(request, "add"):
            plan = import_prompts(campaign, table, level=pending.level)
            messages.success(request, f"{plan.summary}.")
    except InputError as error:  # the tiers have changed since the upload
        messages.error(request, error.detail)
    pending.delete()
    return redirect("campaigns:prompts", campaign.slug)
