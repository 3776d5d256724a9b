from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from prompts.models import Campaign, Question
from prompts.questions import MAX_QUESTION_COUNT
from review.campaigns.forms.questions import QuestionForm, delete_question
from review.campaigns.views.pages import get_post_data, render_page, require_campaign


@require_campaign
def edit_questions(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    questions = list(campaign.questions.all())
    if len(questions) < MAX_QUESTION_COUNT:
        questions.append(Question(campaign=campaign))
    forms = []
    for question in questions:
        form = QuestionForm(get_post_data(request, f"save{question.pk or ''}"), instance=question)
        if question.pk and get_post_data(request, f"delete{question.pk}"):
            delete_question(question)
            messages.success(request, "The question and its answers are deleted.")
        elif form.is_valid():
            form.save()
            messages.success(request, "The question is saved.")
        else:
            forms.append(form)
            continue
        return redirect("campaigns:questions", campaign.slug)
    return render_page(request, "questions", campaign, forms=forms)
