"""The English source of every contributor-facing text, by section and key.

`texts.py` applies translations and campaign overrides. No text depends on plural rules, so one
string per key suffices in any language.
"""

from django.utils.translation import gettext_noop as _

SECTIONS: dict[str, dict[str, str]] = {
    "Every page": {
        "site_menu": _("Menu"),
        "site_play": _("Play"),
        "site_map": _("Map"),
        "site_leaderboard": _("Leaderboard"),
        "site_mine": _("My recordings"),
        "site_datasets": _("The dataset"),
        "site_benchmarks": _("How the models do"),
        "site_footer": _("No account, no tracking. You can withdraw your recordings at any time."),
        "site_needs_script": _("This page needs JavaScript. Please turn it on and reload."),
        "site_missing_title": _("Nothing here"),
        "site_missing": _("The address may be mistyped, or what was here has been withdrawn."),
        "site_copy": _("Copy the link"),
        "site_copied": _("Copied"),
        "site_cancel": _("Cancel"),
    },
    "Welcome and consent": {
        "welcome_title": _("Can a computer understand your dialect?"),
        "welcome_lead": _(
            "Read a few sentences the way you talk at home. The more it mishears, the more points "
            "you get. Your voice joins an open dataset."
        ),
        "welcome_time": _("Takes about two minutes"),
        "welcome_consent": _("Before you start"),
        "welcome_licence": _("Licence: {licence}. Consent version {version}."),
        "welcome_agree": _("I am 18 or older and I agree"),
        "welcome_back": _("Welcome back. Ready for new sentences?"),
        "welcome_start": _("Start"),
        "welcome_last_result": _("See my last result"),
        "welcome_not_ready": _(
            "The computer is still getting ready. You can play now: your recordings are saved and "
            "scored as soon as it is up."
        ),
        "welcome_closed": _(
            "This collection is closed. Thank you to everyone who lent their voice."
        ),
        "speaker_new": _("New speaker"),
        "speaker_warning": _(
            "This device will forget you, so that someone else can play. Keep your private link "
            "first: it is the only way back to your recordings."
        ),
        "speaker_unsent": _("Takes that have not been sent yet will be deleted."),
        "speaker_changed": _("The speaker has changed"),
        "speaker_changed_lead": _(
            "That page was closed because this device has a new speaker, or the last one has "
            "withdrawn. To see your own recordings, open your private link."
        ),
        "speaker_confirm": _("Hand over"),
    },
    "Recording": {
        "read_progress": _("{position} of {total}"),
        "read_hint": _("Say it in your own dialect, just as it is written."),
        "own_words_hint": _("Say this in your own words, the way you would at home."),
        "name_hint": _("Say just the word that you would use."),
        "answer_hint": _("Answer in a few sentences. Leave out names and addresses."),
        "read_record": _("Record"),
        "read_ready": _("Press the button, then speak."),
        "read_opening": _("Opening the microphone…"),
        "read_speak": _("Speak now"),
        "read_stop": _("Stop"),
        "read_level": _("Microphone level"),
        "read_recorded": _("Got it. Listen if you like, then send it."),
        "read_silent": _("That was very quiet. Listen before you send it."),
        "read_limit": _("The recording stopped at the time limit."),
        "read_interrupted": _("The recording was interrupted. Listen to it, or record again."),
        "read_listen": _("Listen"),
        "read_pause": _("Stop listening"),
        "read_retake": _("Record again"),
        "read_send": _("Send"),
        "read_another": _("Give me another"),
        "read_report": _("Report a problem"),
        "swap_warning": _("You have recorded this text, but not sent it yet."),
        "swap_keep": _("Keep my recording"),
        "swap_discard": _("Delete it and change the text"),
        "swap_waiting": _("No answer yet. We keep trying to get you another text."),
        "report_title": _("What is wrong with this text?"),
        "report_spelling": _("Spelling or grammar"),
        "report_unnatural": _("Nobody would say this"),
        "report_offensive": _("It is offensive"),
        "report_other": _("Something else"),
        "report_thanks": _("Thank you. We will look at it."),
        "send_title": _("Sending your recordings…"),
        "send_safe": _(
            "It is safe to wait. Your recordings are kept on this device until they have arrived."
        ),
        "send_keep_open": _("Keep this page open until your recordings have arrived."),
        "send_waiting": _(
            "Not sent yet. Your recordings are kept on this device, and we keep trying."
        ),
        "send_not_kept": _("Not sent yet. Keep this page open while we keep trying."),
    },
    "Microphone trouble": {
        "microphone_title": _("We cannot hear you yet"),
        "microphone_refused": _(
            "The microphone is blocked. Allow it in the settings beside the address bar, then try "
            "again. If you came here from another app, open the link in your usual browser."
        ),
        "microphone_unsupported": _(
            "This browser gives pages no microphone, which is common inside social media apps. "
            "Copy the link and open it in your usual browser."
        ),
        "microphone_insecure": _(
            "Browsers only allow the microphone on addresses that begin with https. Please tell "
            "whoever sent you the link."
        ),
        "microphone_missing": _(
            "No microphone was found. Connect one, or copy the link and open it on your phone."
        ),
        "microphone_busy": _(
            "The microphone gives no sound. Close other apps that use it, then try again."
        ),
    },
    "The result": {
        "result_title": _("Your result"),
        "result_listening": _("The computer is listening…"),
        "result_queue": _("Your place in the queue: {place}"),
        "result_come_back": _(
            "Your recordings are saved. You can close this page and come back for the score."
        ),
        "result_not_ready": _("The computer is still getting ready."),
        "result_you_read": _("You read"),
        "result_asked": _("You were asked"),
        "result_pending": _("Points to come"),
        "result_pending_title": _("Your points are on their way."),
        "result_pending_note": _("You get your points once a person has listened to this."),
        "result_correct": _("Did it get you wrong? Write what you said."),
        "result_heard": _("The computer heard"),
        "result_heard_nothing": _("Nothing at all"),
        "result_misheard": _("misheard"),
        "result_not_scored": _("This one is saved, but the computer could not score it."),
        "result_other_text": _("Too far from the text to give points."),
        "retake_repeat": _("It sounded as if you started over or repeated something."),
        "retake_cut_off": _("The beginning or the end was cut off."),
        "retake_clipping": _("The sound was too loud. Hold the microphone a little further away."),
        "retake_optional": _(
            "If you like, record it once more. The new recording replaces this one only if you "
            "send it."
        ),
        "retake_cancel": _("Keep my first recording"),
        "result_points": _("points"),
        "result_none": _("The computer won this time."),
        "result_some": _("You made it stumble!"),
        "result_many": _("It never stood a chance!"),
        "result_rank": _("Rank {rank} of {total}"),
        "result_again": _("Play again"),
        "result_share": _("Share my score"),
        "result_share_unverified": _("Show the best mishearing in my link right away"),
        "result_share_note": _(
            "The link shows your score, and the best mishearing once it has been checked. Never "
            "your voice or place."
        ),
    },
    "About the speaker": {
        "details_title": _("Where is your dialect from?"),
        "details_lead": _(
            "All of this is optional and never changes your points. What you give is published "
            "with your recordings."
        ),
        "details_postcode": _("Postcode of the place where you learnt to speak"),
        "details_postcode_hint": _("Only the beginning is kept."),
        "details_place": _("Where did you grow up?"),
        "details_place_hint": _("Start typing, then choose your place or the nearest one."),
        "details_dialect": _("What do you call your dialect?"),
        "details_age": _("Age"),
        "details_gender": _("Gender"),
        "details_blank": _("Rather not say"),
        "details_public": _("Published only if at least five speakers give the same answer."),
        "details_staff_only": _("Not published. Only our staff see this answer."),
        "details_save": _("Save"),
        "details_saved": _("Saved. Thank you!"),
        "details_kept": _("Kept: {region}"),
        "details_forget": _("Remove my place"),
        "age_18_29": _("18–29"),
        "age_30_44": _("30–44"),
        "age_45_59": _("45–59"),
        "age_60_74": _("60–74"),
        "age_75": _("75 or older"),
        "gender_female": _("Woman"),
        "gender_male": _("Man"),
        "gender_other": _("Another"),
    },
    "Sharing": {
        "share_title": _("I scored {points} against the computer"),
        "share_said": _("I said"),
        "share_invitation": _("Can your dialect beat that?"),
    },
    "Leaderboard": {
        "board_lead": _(
            "Each player's best round. Points are pending until the recording has been checked, "
            "and count once it is accepted."
        ),
        "board_place": _("Rank"),
        "board_nickname": _("Nickname"),
        "board_points": _("Points"),
        "board_pending": _("+{points} pending"),
        "board_you": _("you"),
        "board_empty": _("Nobody is here yet. Play a round and be the first."),
        "board_join": _("Show me on the leaderboard, under a made-up name"),
        "board_joined": _("You appear as {nickname}."),
        "nickname_adjectives": _(
            "Brisk, Cheerful, Cosy, Curious, Daring, Dreamy, Gentle, Jolly, Lively, Lucky, Merry, "
            "Misty, Nimble, Plucky, Quick, Quiet, Sunny, Swift, Wily, Witty"
        ),
        "nickname_nouns": _(
            "Badger, Curlew, Dormouse, Falcon, Ferret, Finch, Fox, Hare, Hedgehog, Heron, Lark, "
            "Magpie, Newt, Otter, Owl, Puffin, Robin, Seal, Squirrel, Wren"
        ),
    },
    "The map": {
        "map_title": _("Where the voices come from"),
        "map_description": _("Map of the voices. A larger circle means more voices."),
        "map_contributors": _("Voices"),
        "map_shown": _("On the map"),
        "map_unplaced": _("Not on the map yet"),
        "map_empty": _("The first dot appears when five voices come from the same area."),
        "map_own_place": _("Your place (only you see it)"),
        "map_batches": _(
            "So that nobody can be singled out, voices join the map five or more at a time. They "
            "start in a large area, and move closer to home as more people take part."
        ),
        "map_lacking": _("Voices wanted"),
        "map_lacking_lead": _(
            "These places have the fewest voices for their population. Do you know someone there? "
            "Pass the link on."
        ),
        "variant_title": _("Who says what, and where?"),
        "variant_match": _("You say it like people in {places}."),
        "variant_first": _("You are among the first to say it this way."),
        "variant_map": _("See the map"),
        "variant_description": _("The most common word in each place."),
        "variant_empty": _("A word appears when five people from the same area have said it."),
        "map_pass_on": _("Pass the link on"),
        "map_table": _("All places"),
        "map_place": _("Place"),
        "map_prefix": _("Postcode begins with"),
    },
    "The private page": {
        "mine_link": _("Your private link"),
        "mine_link_lead": _(
            "Keep this link to hear, download or withdraw your recordings later. Anyone who has it"
            " can do the same, so do not share it."
        ),
        "mine_unknown": _(
            "No recordings belong to this link or device. If you played elsewhere, open the "
            "private link you were given there."
        ),
        "mine_other_speaker": _(
            "This link belongs to another speaker than the one who plays on this device."
        ),
        "mine_empty": _("You have no recordings here."),
        "mine_download": _("Download"),
        "mine_download_all": _("Download everything"),
        "mine_withdraw": _("Withdraw"),
        "mine_withdraw_warning": _(
            "This recording and everything made from it will be erased. This cannot be undone."
        ),
        "mine_withdraw_all": _("Withdraw everything"),
        "mine_withdraw_all_warning": _(
            "Your recordings, details and scores will be erased. Copies that others have already "
            "downloaded are beyond our reach, but we publish a list of what to remove. This cannot"
            " be undone."
        ),
        "mine_confirm": _("Erase for good"),
        "mine_clip_erased": _("The recording has been erased."),
        "mine_erased": _("Everything has been erased. Thank you for taking part."),
    },
    "Collecting without a recogniser": {
        "collect_title": _("Lend your voice to your language"),
        "collect_lead": _(
            "Read a few sentences the way you talk at home. People check every recording, and "
            "your voice joins an open dataset."
        ),
        "collect_thanks": _("Thank you! Your recordings are saved."),
        "collect_more": _("Read more sentences"),
        "collect_details": _(
            "All of this is optional. What you give is published with your recordings."
        ),
    },
    "Downloads": {
        "dataset_title": _("Datasets"),
        "dataset_lead": _("Speech in many dialects, from people who talk as they do at home."),
        "dataset_empty": _(
            "Nothing is published yet. The recordings are still being collected and checked."
        ),
        "dataset_version": _("Version {version}"),
        "dataset_summary": _("Recordings: {clips}. Speakers: {speakers}. Hours: {hours}."),
        "dataset_incomplete": _("This version leaves out recordings that were not checked yet."),
        "dataset_download": _("Download"),
        "dataset_card": _("Description"),
        "dataset_checksums": _("Checksums"),
        "dataset_building": _("Being prepared. Come back soon."),
        "dataset_no_download": _("There is no download of this version at present."),
        "dataset_technical": _("The technical description below is in English."),
        "dataset_removals": _("Removal list"),
        "dataset_withdrawn": _("Version {version} is withdrawn"),
        "dataset_withdrawn_lead": _(
            "Recordings or details have been taken out of it. If you have a copy, replace it with"
            " the new version, or at least delete the recordings on the removal list."
        ),
        "dataset_successor": _("Get version {version}"),
    },
    "Recording words for a study": {
        "words_title": _("Lend your voice to a listening test"),
        "words_lead": _("Read each word aloud in your ordinary voice, somewhere quiet."),
        "words_hint": _("Say it once, in your ordinary voice."),
        "words_details": _("All of this is optional. It helps us to find a good mix of voices."),
        "words_thanks": _("Thank you! Your recordings are saved."),
        "words_more": _("Read more words"),
    },
    "Errors": {
        "error_no_speech": _(
            "We heard no speech. Move closer to the microphone and record it again."
        ),
        "error_not_audio": _("That was not audio that we can read. Please record it again."),
        "error_too_long": _(
            "The recording is longer than {seconds} seconds. Please record it again."
        ),
        "error_too_large": _(
            "The recording is larger than {megabytes} MB. Please record it again."
        ),
        "error_already_sent": _("Another recording has already been sent for this text."),
        "error_prompt_changed": _(
            "The text was changed in another window. Please read the new one."
        ),
        "error_no_other_prompt": _("There is no other text at this level."),
        "error_no_prompts": _("There is nothing to read here yet. Please come back later."),
        "error_consent_required": _("Your consent is needed before you can take part."),
        "error_stale_consent": _("The consent text has changed. Please read it again."),
        "error_not_correctable": _("This recording has already been checked."),
        "error_closed": _("This collection is closed."),
        "error_barred": _("We cannot take more recordings from you."),
        "error_postcode": _("We do not recognise that postcode. Check it, or leave it empty."),
        "error_answer": _(
            "We could not save one of the answers. Where we ask for a number, use only digits."
        ),
        "error_place": _("Choose a place from the list. If yours is missing, try one nearby."),
        "error_throttled": _(
            "That is a lot in a short time. Please take a break and come back in a while."
        ),
        "error_csrf": _(
            "This browser does not let us remember you. Allow cookies, or open the link in your "
            "usual browser."
        ),
        "error_offline": _("No connection. Check it and try again."),
        "error_unknown": _("Something went wrong. Please try again."),
        "page_error_code": _("Error {status}"),
        "page_error_home": _("Go to the start"),
        "page_error_request": _("We could not read that request. Go back and try again."),
        "page_error_forbidden": _(
            "That was not allowed. Go back, reload the page and try again. The site needs cookies."
        ),
        "page_error_server": _(
            "The fault is ours. Recordings that were already sent are safe. Try again in a moment."
        ),
        "page_error_unavailable": _(
            "This page is unavailable just now. Recordings that were already sent are safe. Try "
            "again later."
        ),
    },
}
