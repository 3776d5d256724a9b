"""Views for the share page and the preview images. They expose no audio or locality."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404

from collector.game.pages import Page, wrap_campaign_view
from collector.game.results import SharedScore, get_shared_score
from collector.web.texts import fill_placeholders


@wrap_campaign_view
def show_share_page(page: Page, share_id: str) -> HttpResponse:
    shared_score = _get_shared_score_or_404(page, share_id)
    return page.render(
        "share",
        shared_score=shared_score,
        private=True,
        title=fill_placeholders(page.texts["share_title"], points=shared_score.points),
        description=page.texts["share_invitation"],
        preview=page.build_url("share_image", share_id),
    )


@wrap_campaign_view
def serve_share_image(page: Page, share_id: str) -> HttpResponse:
    from collector.game import preview

    shared_score, texts = _get_shared_score_or_404(page, share_id), page.texts
    said = tuple((word.said, False) for word in shared_score.words if word.said)
    heard = tuple((word.heard, word.misheard) for word in shared_score.words if word.heard)
    image = preview.render_score_image(
        name=page.campaign.name,
        colour=page.campaign.colour,
        language=page.campaign.language,
        points=shared_score.points,
        unit=texts["result_points"],
        challenge=texts["share_invitation"],
        quotes=((texts["share_said"], said), (texts["result_heard"], heard)) if heard else (),
    )
    return HttpResponse(image, "image/png")


@wrap_campaign_view
def serve_invitation_image(page: Page) -> HttpResponse:
    from collector.game import preview

    campaign = page.campaign
    image = preview.render_invitation_image(
        name=campaign.name, colour=campaign.colour, language=campaign.language, title=page.title
    )
    return HttpResponse(image, "image/png")


def _get_shared_score_or_404(page: Page, share_id: str) -> SharedScore:
    shared_score = get_shared_score(get_object_or_404(page.campaign.rounds, share_id=share_id))
    if shared_score is None:
        raise Http404
    return shared_score
