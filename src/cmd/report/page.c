#include "cmd/report/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "core/error.h"
#include "io/text/encoding.h"

enum { LONGEST_TEXT = 4000, LONGEST_LABEL = 60 };

/* The colours are Okabe and Ito's, which stay apart for colour-blind readers. */
static const char style_sheet[] =
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:960px;"
    "margin:0 auto;padding:24px 20px 60px;overflow-wrap:anywhere;print-color-adjust:exact}\n"
    "h1{font-size:26px;margin:0 0 14px}h1 span{font-weight:400;color:#566070}\n"
    "h2{font-size:19px;margin:34px 0 6px;padding-top:14px;border-top:1px solid #dde1e7}\n"
    "h3{font-size:15px;margin:22px 0 0}p{margin:6px 0}\n"
    ".note{background:#fdf6e3;border-left:3px solid #e69f00;padding:4px 10px}\n"
    "ul.note{padding-left:28px;margin:6px 0}\n"
    "pre{background:#f3f5f8;padding:10px 12px;white-space:pre-wrap;font-size:13px}\n"
    "dl{display:flex;flex-wrap:wrap;gap:8px;margin:0}dd{margin:0;font-size:19px}\n"
    "dl div{background:#f3f5f8;padding:8px 14px}dt{font-size:12px;color:#566070}\n"
    ".wide{overflow-x:auto;margin:10px 0}\n"
    "table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}\n"
    "td,th{padding:3px 10px;text-align:right;white-space:nowrap}th{font-weight:600}\n"
    ".list td,.list th,.facts td,.facts th{border-bottom:1px solid #e8ebef}\n"
    ".facts td,.facts th{text-align:left;vertical-align:top}.facts td{white-space:normal}\n"
    ".grid td{text-align:center;border:1px solid #e8ebef;min-width:34px;height:28px}\n"
    ".grid thead th{text-align:center;vertical-align:bottom}\n"
    ".grid th{max-width:220px;overflow:hidden;text-overflow:ellipsis}\n"
    ".grid thead th:first-child{text-align:right;font-weight:400;color:#566070}\n"
    ".dense{font-size:11px}.dense td,.dense th{padding:1px 3px}\n"
    ".dense td{min-width:18px;height:19px}\n"
    ".upright thead th+th span{writing-mode:vertical-rl;text-orientation:sideways;rotate:180deg;"
    "max-height:190px;overflow:hidden;text-overflow:ellipsis}\n"
    "svg{display:block;max-width:100%;height:auto;font-size:12px;overflow:visible}"
    "td svg{height:14px}text{fill:#566070}\n"
    "figure{margin:0;break-inside:avoid}.beside{display:flex;flex-wrap:wrap;align-items:start}\n"
    "image{image-rendering:pixelated}.rule{stroke:#e8ebef}.edge{stroke:#8a93a1}\n"
    ".x,.middle{text-anchor:middle}.y,.end{text-anchor:end}\n"
    ".c0{color:#0072b2}.c1{color:#d55e00}.c2{color:#009e73}.c3{color:#e69f00}\n"
    ".c4{color:#cc79a7}.c5{color:#56b4e9}.ink{color:#1c2430}.faint{color:#a9b1bd}\n"
    "rect,circle,polygon{fill:currentColor}polygon,.link{stroke:currentColor}\n"
    "polyline{fill:none;stroke:currentColor;stroke-width:1.5;stroke-linejoin:round}\n"
    ".link{stroke-width:.6}.match{stroke-width:3}.query{stroke-width:1.2}.span{opacity:.3}.dot{"
    "opacity:.7}\n"
    ".member{stroke-width:.8}.center{stroke-width:2.5}\n"
    ".limit{stroke:currentColor;stroke-dasharray:4 3}\n"
    ".legend{font-size:13px;display:flex;flex-wrap:wrap;gap:2px 16px}\n"
    ".legend i{display:inline-block;width:11px;height:11px;margin-right:5px;"
    "background:currentColor}\n"
    ".legend .limit{width:0;background:none;border-left:2px dashed}\n"
    /* On a narrow screen a figure scrolls sideways, since its text would be unreadable if it shrank
     * to fit. */
    "@media screen and (max-width:760px){.plot{overflow-x:auto;padding:0 14px;margin:0 -14px}.plot "
    "svg{max-width:none;zoom:.75}"
    "figure,.beside>div{min-width:0}.list tbody th{white-space:normal;min-width:100px}\n"
    "section:first-of-type:before{content:'Wide figures and tables scroll sideways.';"
    "color:#566070}}\n";

static void put_character(FILE *page, char character)
{
    if (strchr("<>&\"'", character) && character)
        fprintf(page, "&#%d;", character);
    else if ((unsigned char)character < ' ' || character == '\x7f')
        fputs("\uFFFD", page);
    else
        fputc(character, page);
}

static void put_text(FILE *page, struct text text, size_t longest)
{
    char converted[3 * LONGEST_TEXT];
    const bool is_cut = text_size(text) > longest;
    if (is_cut)
        text.end = text.begin + longest;
    /* Cut between UTF-8 characters, or the text would be taken for Windows-1252. */
    for (int i = 0; is_cut && i < 3 && (*text.end & 0xc0) == 0x80; i++)
        text.end--;
    text = encoding_to_utf8(text, converted);
    for (const char *c = text.begin; c < text.end; c++)
        put_character(page, *c);
    if (is_cut)
        fputs("…", page);
}

void page_text(FILE *page, struct text text)
{
    put_text(page, text, LONGEST_TEXT);
}

void page_label(FILE *page, struct text text)
{
    put_text(page, text, LONGEST_LABEL);
}

void page_say(FILE *page, const char *tag, const char *format, ...)
{
    struct error sentence;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&sentence, format, arguments);
    va_end(arguments);
    fprintf(page, "<%s>", tag);
    page_text(page, text_of(sentence.message));
    fprintf(page, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void page_begin(FILE *page, const char *kind, const char *file)
{
    fputs("<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
          "<meta name='viewport' content='width=device-width,initial-scale=1'/>\n"
          "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
          "img-src data:; style-src 'unsafe-inline'\"/>\n",
          page);
    page_say(page, "title", "%s: warpkin %s", file, kind);
    fprintf(page, "<style>\n%s</style></head><body>\n<h1>warpkin %s ", style_sheet, kind);
    page_say(page, "span", "%s", file);
    fputs("</h1>\n", page);
}

void page_end(FILE *page)
{
    fputs("</body></html>\n", page);
}

void section_begin(FILE *page, const char *id, const char *heading)
{
    fprintf(page, "<section id='%s'><h2>%s</h2>\n", id, heading);
}

void section_end(FILE *page)
{
    fputs("</section>\n", page);
}

void page_legend(FILE *page, const char *const *entries)
{
    fputs("<p class='legend'>", page);
    for (; *entries; entries += 2) {
        fprintf(page, "<span><i class='%s'></i>", entries[0]);
        page_text(page, text_of(entries[1]));
        fputs("</span>", page);
    }
    fputs("</p>\n", page);
}

void table_begin(FILE *page, const char *style, const char *const *headings)
{
    fprintf(page, "<div class='wide'><table class='%s'>\n", style);
    if (!headings)
        return;
    fputs("<thead><tr>", page);
    for (; *headings; headings++) {
        fputs("<th><span>", page);
        page_label(page, text_of(*headings));
        fputs("</span></th>", page);
    }
    fputs("</tr></thead>\n", page);
}

void table_end(FILE *page)
{
    fputs("</table></div>\n", page);
}

void table_shaded_cell(FILE *page, double depth, bool is_bad, const char *text)
{
    const double opacity = 0.1 + 0.9 * fmin(depth, 1);
    fprintf(page, "<td style='background:rgba(%s,%.2f)%s'>%s</td>",
            is_bad ? "213,94,0" : "0,114,178", opacity, opacity > 0.7 ? ";color:#fff" : "", text);
}

void table_bar_cell(FILE *page, double share)
{
    fprintf(page,
            "<td><svg width='400' height='14'>"
            "<rect class='c0' width='%.1f%%' height='14'></rect></svg></td>",
            100 * fmin(fmax(share, 0), 1));
}

struct numeral grouped(int64_t count)
{
    struct numeral numeral = {""};
    char digits[24], *out = numeral.text;
    const int size = snprintf(digits, sizeof digits, "%" PRId64, count);
    for (int i = 0; i < size; i++) {
        if (i > (count < 0) && (size - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return numeral;
}
